"""Checking real rewards against the bounds that were promised for them."""

import math
from typing import Any

from monmdp.model import validation
from monmdp.model.validation import Where
from monmdp.support.arrays import Floats
from monmdp.support.errors import InputError
from monmdp.support.limits import MAX_REWARD

_ROUNDING = 1e-6  # as of single precision


class Bounds:
    """Caution is only as good as `r_min`, so a reward that shows a bound to be wrong is refused."""

    def __init__(self, name: str, low: float, high: float, noisy: bool) -> None:
        """`name` is "reward" or "monitor_reward". If `noisy`, the bounds hold for means only."""
        self.name, self.low, self.high = name, low, high
        self.least = -MAX_REWARD if noisy else low - _ROUNDING * abs(low)
        self.most = MAX_REWARD if noisy else high + _ROUNDING * abs(high)

    def checked(self, given: Any) -> float:
        try:
            value = float(given)
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not abs(value) <= MAX_REWARD:
            raise InputError(f"{self.name} {given!r} is not a finite number")
        if not self.least <= value <= self.most:
            raise InputError(self._cause(value))
        return value

    def check_all(self, values: Floats, where: Where) -> None:
        """NaN, a hidden reward, passes."""
        beyond = (values < self.least) | (values > self.most)
        validation.refuse(beyond, where, lambda i: self._cause(values[i]))

    def _cause(self, value: float) -> str:
        letter = "r" if self.name == "reward" else "c"
        side = f"below {letter}_min={self.low:g}" if value < self.low else f"above {letter}_max={self.high:g}"
        return f"{self.name} {value:g} is {side}; correct one of them, or set `noisy` if it is only noise"
