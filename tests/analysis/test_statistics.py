import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from monmdp.analysis.statistics import (
    holm,
    interquartile_mean,
    mean_and_margin,
    rank_test,
    smoothed,
    stratified_interval,
)

samples = st.lists(st.integers(0, 6), min_size=1, max_size=25).map(lambda values: np.array(values, float))


def test_band_of_three_seeds_uses_t():
    assert mean_and_margin(np.array([1.0, 2.0, 3.0])) == pytest.approx((2, 2.484), abs=5e-4)


def test_one_seed_has_no_band():
    mean, margin = mean_and_margin(np.array([[4.0, 5.0]]))
    assert mean.tolist() == [4, 5]
    assert np.isnan(margin).all()


def test_smoothing_by_hand():
    curves = np.array([[10.0, 0.0, 0.0]])
    assert smoothed(curves, 0.9)[0] == pytest.approx([10, 9, 8.1])
    assert smoothed(curves, 0).tolist() == curves.tolist() == [[10, 0, 0]]


@given(samples, samples)
def test_rank_test_agrees_with_scipy(first, second):
    chance, p = rank_test(first, second)
    assert chance == pytest.approx(np.mean((np.sign(first[:, None] - second) + 1) / 2))
    if len({*first, *second}) == 1:
        assert p == 1
    else:
        theirs = stats.mannwhitneyu(first, second, method="asymptotic").pvalue
        least = 2 / math.comb(len(first) + len(second), len(first))
        assert p == pytest.approx(min(1, max(theirs, least)))


def test_three_seeds_against_three_are_never_significant():
    assert rank_test(np.zeros(3), np.ones(3)) == (0, pytest.approx(0.1))


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@given(samples)
def test_interquartile_mean_is_the_trimmed_mean(values):
    assert interquartile_mean(values) == pytest.approx(stats.trim_mean(values, 0.25))


def test_bootstrap_resamples_within_each_problem():
    assert stratified_interval([np.zeros(4), np.full(4, 100.0)]) == (50, 50)
    assert np.isnan(stratified_interval([np.zeros(4), np.ones(1)])).all()


def test_bootstrap_agrees_with_scipy():
    rng = np.random.default_rng(1)
    strata = [rng.normal(shift, size=size) for shift, size in ((0, 30), (1, 20), (3, 40))]
    theirs = stats.bootstrap(
        strata,
        lambda *parts, axis: stats.trim_mean(np.concatenate(parts, axis), 0.25, axis),
        method="percentile",
        random_state=rng,
    )
    assert stratified_interval(strata) == pytest.approx(tuple(theirs.confidence_interval), abs=0.03)
