"""Where problems come from: the built-ins, users' files and functions, and Gymnasium's tables."""

from monmdp.problems.catalog import make_environment, make_monitor, make_problem

__all__ = ["make_environment", "make_monitor", "make_problem"]
