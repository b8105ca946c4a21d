"""Problems as Gymnasium environments, and Gymnasium environments without a table as problems."""

from monmdp.gym.single import MonMDPEnv
from monmdp.gym.stepwise import TablelessProblem, any_problem, tableless
from monmdp.gym.vector import MonMDPVectorEnv

__all__ = ["MonMDPEnv", "MonMDPVectorEnv", "TablelessProblem", "any_problem", "tableless"]
