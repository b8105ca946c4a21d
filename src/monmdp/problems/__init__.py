"""Where problems come from: the built-ins, users' files, arrays and functions, and Gymnasium's tables."""

from monmdp.problems.catalog import make_environment, make_monitor, make_problem
from monmdp.problems.from_arrays import environment_from_arrays, monitor_from_arrays
from monmdp.problems.from_functions import Outcome, environment_from_function, monitor_from_function
from monmdp.problems.no_table import NoTable

__all__ = [
    "NoTable",
    "Outcome",
    "environment_from_arrays",
    "environment_from_function",
    "make_environment",
    "make_monitor",
    "make_problem",
    "monitor_from_arrays",
    "monitor_from_function",
]
