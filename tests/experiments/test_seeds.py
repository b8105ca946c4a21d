import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monmdp import InputError
from monmdp.experiments.seeds import count, parse_seeds, part, spelled, union, without

sets = st.sets(st.integers(0, 30))


def spans(seeds):
    return union(range(seed, seed + 1) for seed in seeds)


def listed(seeds):
    return [seed for span in seeds for seed in span]


@pytest.mark.parametrize(
    ("written", "seeds"),
    [
        (3, [0, 1, 2]),
        ("3", [0, 1, 2]),
        (2.0, [0, 1]),
        (np.int64(2), [0, 1]),
        ("100..102", [100, 101, 102]),
        (" 7 .. 7 ", [7]),
        ([5, 1, 5, 2], [1, 2, 5]),
        (range(4, 9, 2), [4, 6, 8]),
        (np.array([8, 9]), [8, 9]),
    ],
)
def test_ways_to_write_seeds(written, seeds):
    assert listed(parse_seeds(written)) == seeds


@pytest.mark.parametrize(
    "written", [0, -1, 2.5, "3..1", "1..", "-1..3", "a", [], [-1], ["x"], 10**30, f"{2**63}..{2**63}"]
)
def test_bad_seeds_are_refused(written):
    with pytest.raises(InputError, match="seed"):
        parse_seeds(written)


@given(sets, sets)
def test_ranges_behave_as_sets(first, second):
    assert listed(union(spans(first) + spans(second))) == sorted(first | second)
    assert listed(without(spans(first), spans(second))) == sorted(first - second)


@given(sets, st.integers(1, 40))
def test_parts_cover_each_seed_once_and_evenly(seeds, parts):
    pieces = [part(spans(seeds), index, parts) for index in range(parts)]
    assert [seed for piece in pieces for seed in listed(piece)] == sorted(seeds)
    assert max(map(count, pieces)) - min(map(count, pieces)) <= 1


def test_seeds_are_spelled_as_they_are_typed():
    assert spelled(spans([0, 1, 2, 7])) == "0..2, 7"
