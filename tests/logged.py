"""Logs drawn from known problems."""

import numpy as np
import polars as pl

from monmdp.gym import MonMDPVectorEnv


def draw_log(problem, steps, copies=200, seed=0):
    """Uniformly random play, as a data frame with one copy's steps after another's."""
    envs, rng, spec = MonMDPVectorEnv(copies, problem), np.random.default_rng(seed), problem.spec()
    state, _ = envs.reset(seed=seed)
    over, rows = np.zeros(copies, bool), []
    for _ in range(steps // copies):
        action = rng.integers(spec.actions, size=copies)
        following, _, ended, cut, info = envs.step(action)
        reward = np.where(info["reward_observed"], info["proxy_reward"], np.nan)
        rows.append((state, action, following, reward, info["monitor_reward"], ended, ~over))
        state, over = following, ended | cut
    x, u, following, reward, cost, ended, real = (
        np.array(part).T.ravel() for part in zip(*rows, strict=True)
    )
    columns = {"reward": pl.Series(reward, nan_to_null=True), "terminated": ended, "monitor_reward": cost}
    for name, joint, width, labels in (
        ("state", x, spec.monitor_states, "states"),
        ("action", u, spec.monitor_actions, "actions"),
        ("next_state", following, spec.monitor_states, "states"),
    ):
        columns[name] = pl.Series(list(getattr(problem.env, labels))).gather(joint // width)
        if width > 1:
            column = "next_monitor_state" if name == "next_state" else f"monitor_{name}"
            columns[column] = pl.Series(list(getattr(problem.monitor, labels))).gather(joint % width)
    return pl.DataFrame(columns).filter(real)
