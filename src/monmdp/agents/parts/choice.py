"""Choosing among actions."""

import numpy as np
from numpy.typing import NDArray

from monmdp.compiler import compilable
from monmdp.support.arrays import Floats


@compilable
def uniform_below(rng: np.random.Generator, count: int) -> int:
    # Several times as fast as `rng.integers`.
    return int(rng.random() * count)


@compilable
def largest(scores: NDArray[np.floating]) -> float:
    """`scores.max()` without its checks for NaN and emptiness."""
    best = scores[0]
    for i in range(1, len(scores)):
        best = max(best, scores[i])
    return best


@compilable
def smallest(scores: Floats) -> float:
    least = scores[0]
    for i in range(1, len(scores)):
        least = min(least, scores[i])
    return least


@compilable
def greedy(scores: NDArray[np.floating], rng: np.random.Generator) -> int:
    """The index of the highest of `scores`, uniformly among equals."""
    best, ties, choice = largest(scores), 0, 0
    for i in range(len(scores)):
        if scores[i] == best:
            ties, choice = ties + 1, i
    if ties > 1:
        skip = uniform_below(rng, ties)
        for i in range(len(scores)):
            skip -= scores[i] == best
            if skip < 0:
                return i
    return choice
