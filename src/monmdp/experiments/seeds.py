"""Sets of seeds as sorted, disjoint ranges, so that their cost does not grow with their size."""

import re
from collections.abc import Iterable
from numbers import Real

from monmdp.support.errors import InputError
from monmdp.support.limits import MAX_SEEDS, require_at_most
from monmdp.support.options import Count, checked

Seeds = tuple[range, ...]

_SPAN = re.compile(r"\s*(\d{1,19})\s*\.\.\s*(\d{1,19})\s*")


def parse_seeds(given: object) -> Seeds:
    """From a count, from 'FIRST..LAST' with both ends included, or from the seeds themselves."""
    if isinstance(given, str) and ".." in given:
        match = _SPAN.fullmatch(given)
        if not match or int(match[1]) > int(match[2]):
            raise InputError(f"seeds={given} should be FIRST..LAST, two whole numbers in rising order")
        spans = [range(int(match[1]), int(match[2]) + 1)]
    elif isinstance(given, range) and given.step == 1:
        spans = [given]
    elif isinstance(given, Real | str) or not isinstance(given, Iterable):
        spans = [range(checked("seeds", given, Count))]
    else:
        spans = [range(seed, seed + 1) for seed in (checked("seed", seed, int) for seed in given)]
    seeds = union(spans)
    if not seeds:
        raise InputError("seeds is empty")
    require_at_most(count(seeds), MAX_SEEDS, "seeds")
    if seeds[0].start < 0 or seeds[-1].stop > 2**63:
        raise InputError("seeds must lie between 0 and 2^63 - 1")
    return seeds


def count(seeds: Iterable[range]) -> int:
    return sum(span.stop - span.start for span in seeds)


def union(spans: Iterable[range]) -> Seeds:
    merged: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return tuple(merged)


def without(seeds: Seeds, removed: Seeds) -> Seeds:
    left, gaps = [], list(reversed(removed))
    for span in seeds:
        start = span.start
        while gaps and gaps[-1].start < span.stop:
            left.append(range(start, gaps[-1].start))
            start = max(start, gaps[-1].stop)
            if start > span.stop:
                break  # this gap reaches into the next span too
            gaps.pop()
        left.append(range(start, span.stop))
    return tuple(filter(None, left))


def part(seeds: Seeds, index: int, parts: int) -> Seeds:
    """The `index`-th of so many consecutive, nearly equal parts."""
    first, stop = (count(seeds) * i // parts for i in (index, index + 1))
    found = []
    for span in seeds:
        found.append(span[max(first, 0) : max(stop, 0)])
        first, stop = first - len(span), stop - len(span)
    return tuple(filter(None, found))


def spelled(seeds: Seeds) -> str:
    shown = [f"{span[0]}..{span[-1]}" if len(span) > 1 else str(span[0]) for span in seeds[:12]]
    return ", ".join(shown) + (", …" if len(seeds) > 12 else "")
