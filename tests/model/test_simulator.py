import math
from collections import Counter

import numpy as np
import pytest
from dense import branches
from random_problems import random_problem, table_problem
from scipy import stats

from monmdp.compiler import Compiled
from monmdp.model.simulator import Simulator
from monmdp.problems import make_problem
from monmdp.problems.grid import grid_world
from monmdp.problems.monitors import MONITORS


def simulator(problem):
    return Compiled(Simulator(problem, np.random.default_rng(0)))


def assert_drawn_from(counts, chances):
    assert set(counts) <= {key for key, chance in chances.items() if chance > 0}
    found, chance = np.array([(counts[key], min(chance, 1)) for key, chance in chances.items()]).T
    tails = stats.binom.cdf(found, counts.total(), chance), stats.binom.sf(found - 1, counts.total(), chance)
    assert np.min(tails) > 1e-5 / len(chances)


@pytest.mark.parametrize("case", [*MONITORS, *range(5)])
def test_frequencies_agree_with_the_tables(case):
    if case in MONITORS:
        problem = make_problem(grid_world("S?\nHG", slip=0.4), case if case == "mdp" else f"{case}:rho=0.7")
    else:
        problem = random_problem(case)
    world, spec, chances = simulator(problem), problem.spec(), Counter()
    pairs = spec.states * spec.actions
    for b in branches(problem):
        for shown, chance in ((True, b.shows), (False, 1 - b.shows)):
            chances[b.x, b.u, b.next_x, b.reward, b.cost, b.ends, shown] += b.chance * chance / pairs
    step, counts = world.step, Counter()
    for pair in np.random.default_rng(1).integers(pairs, size=100_000).tolist():
        x, u = divmod(pair, spec.actions)
        following, seen, reward, cost, ends, _ = step(x, u)
        assert seen == reward or math.isnan(seen)
        counts[x, u, following, reward, cost, ends, seen == reward] += 1
    assert_drawn_from(counts, chances)
    start = world.start
    assert_drawn_from(Counter(start() for _ in range(5000)), dict(enumerate(problem.start)))


def test_a_step_pays_one_of_two_rewards_and_never_their_mean():
    step = simulator(table_problem([(0, 0, 0, 0.25, 1.0), (0, 0, 0, 0.5, 3.0), (0, 0, 0, 0.25, 1.0)])).step
    assert_drawn_from(Counter(step(0, 0)[1] for _ in range(2000)), {1.0: 0.5, 3.0: 0.5})


def test_reward_noise():
    step = simulator(make_problem(grid_world("SX", reward_noise=2))).step
    assert stats.kstest([step(0, 2)[1] for _ in range(5000)], stats.norm(-10, 2).cdf).pvalue > 1e-3
