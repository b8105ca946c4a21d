import math
from types import SimpleNamespace

import numpy as np
import pytest

from monmdp.experiments import ProblemSummary


@pytest.fixture
def cell():
    """Makes a stand-in for a cell of the store, with given (seeds, checkpoints) returns 100 steps apart."""

    def make(returns, agent="a", env="e", monitor="m", optimum=1.0, planned=None, **measures):
        returns = np.array(returns, float)
        exact = returns * (math.nan if math.isnan(optimum) else 1)
        curves = {"test_return": returns, "worst_case_return": exact, "regret": exact * 0} | measures

        def curve(measure):
            return np.array(curves.get(measure, returns * 0), float)

        return SimpleNamespace(
            env=env,
            monitor=monitor,
            agent=agent,
            options={},
            seeds=np.arange(len(returns)),
            planned_seeds=planned or len(returns),
            step=100 * np.arange(returns.shape[1]),
            curves=curve,
            read=lambda *measures: list(map(curve, measures)),
            problem=ProblemSummary(optimum, 0.99, None, *[range(1)] * 4, None, None),
        )

    return make


@pytest.fixture
def results(tmp_path):
    def make(*cells):
        missing = sum(cell.planned_seeds - len(cell.seeds) for cell in cells)
        return SimpleNamespace(folder=tmp_path, cells=list(cells), missing=missing)

    return make
