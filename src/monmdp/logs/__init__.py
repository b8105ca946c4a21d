"""Logs of steps with missing rewards, and the cautious policy that a log supports."""

from monmdp.logs.cautious import Choice, Fit, MissingReward, fit
from monmdp.logs.log import Log, read_log

__all__ = ["Choice", "Fit", "Log", "MissingReward", "fit", "read_log"]
