"""Answers computed from a problem's tables: optimal values, the return of a policy, what can be seen."""

from monmdp.exact.evaluation import Returns
from monmdp.exact.solution import BiasedPair, Solution, solve
from monmdp.exact.solver import Values, optimal_values

__all__ = ["BiasedPair", "Returns", "Solution", "Values", "optimal_values", "solve"]
