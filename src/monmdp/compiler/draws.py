"""The forms of NumPy's generator methods that agents are usually written with, and that Numba lacks.

Each takes the same numbers from the stream as NumPy does, so a compiled run equals a plain one.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core.rewrites import Rewrite, register_rewrite
from numba.extending import overload_method

#: Users' functions that an agent calls. Whatever else Numba compiles in this process is left alone.
adapted: set[object] = set()


@register_rewrite("before-inference")
class _IntegersBelow(Rewrite):
    """Numba's `integers` needs both ends, so `rng.integers(n)` becomes its equal, `rng.choice(n)`."""

    def match(self, function: Any, block: Any, types_of: Any, calls: Any) -> bool:
        if function.func_id.func not in adapted:
            return False
        methods = (
            function.get_definition(call.func)
            for call in block.find_exprs("call")
            if len(call.args) == 1 and not call.kws and len(function._definitions[call.func.name]) == 1
        )
        self.block, self.found = block, [m for m in methods if getattr(m, "attr", "") == "integers"]
        return bool(self.found)

    def apply(self) -> Any:
        for method in self.found:
            method.attr = "choice"
        return self.block


@overload_method(types.NumPyRandomGeneratorType, "choice", strict=False)
def _choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    def omitted(argument: Any) -> bool:
        return argument is None or isinstance(argument, types.Omitted | types.NoneType)

    def of_count(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        if p is None:
            return rng.integers(0, a)
        total = np.cumsum(np.asarray(p))
        if len(total) != a or not abs(total[-1] - 1) < 1e-6:
            raise ValueError("p must have a probability for each choice, and they must sum to 1")
        return np.searchsorted(total / total[-1], rng.random(), side="right")

    def of_items(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return a[rng.choice(len(a), None, True, p)]

    if omitted(size):
        return of_count if isinstance(a, types.Integer) else of_items
    return None
