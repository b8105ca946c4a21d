"""The worker's side: training some seeds of one agent on one problem."""

import functools
import pickle
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cloudpickle
import numpy as np

from monmdp.agents import AgentRecipe
from monmdp.exact import Solution
from monmdp.model import Problem
from monmdp.support.errors import InputError
from monmdp.support.version import __version__
from monmdp.training import Run, Trainer

if TYPE_CHECKING:
    from monmdp.gym import TablelessProblem

#: A batch returns after the run that passes either mark. They bound lost work and memory.
BATCH_SECONDS = 1.0
BATCH_BYTES = 16_000_000
_PACKAGE = str(Path(__file__).parent.parent)


@dataclass(frozen=True, eq=False)
class Job:
    """All that decides a run but its seed. `key` is its digest, and `title` names it in messages."""

    key: str
    title: str
    source: "Solution | TablelessProblem"
    recipe: AgentRecipe
    steps: int
    eval_every: int
    eval_episodes: int

    @property
    def problem(self) -> "Problem | TablelessProblem":
        return self.source.problem if isinstance(self.source, Solution) else self.source

    def trainer(self, seed: int) -> Trainer:
        return Trainer(
            self.source,
            self.recipe,
            steps=self.steps,
            seed=seed,
            eval_every=self.eval_every,
            eval_episodes=self.eval_episodes,
        )


class Batch(NamedTuple):
    """The `seeds` that were finished, their (seeds, length) `columns`, and why the next failed, if it did."""

    seeds: range
    columns: dict[str, np.ndarray]
    error: str | None = None


def train_batch(job: Job, seeds: range, carry_on: Callable[[int], bool] = lambda steps: True) -> Batch:
    """Train the first of `seeds`, and more while time allows. `carry_on` is told of each chunk of steps."""
    rows: list[dict[str, np.ndarray]] = []
    began, error = time.monotonic(), None
    for seed in seeds:
        try:
            trainer = job.trainer(seed)
            if not all(map(carry_on, trainer.chunks())):
                break
            rows.append(_row(trainer.result()))
            del trainer  # before the next is built, so that a large agent is held once
        except (Exception, SystemExit) as raised:
            error = _described(raised)
            break
        size = len(rows) * sum(column.nbytes for column in rows[0].values())
        if time.monotonic() - began > BATCH_SECONDS or size > BATCH_BYTES:
            break
    columns = {name: np.stack([row[name] for row in rows]) for name in (rows[0] if rows else ())}
    return Batch(seeds[: len(rows)], columns, error)


def _row(run: Run) -> dict[str, np.ndarray]:
    return {"step": run.step, **run.measures, "policy": run.policy.ravel(), "visits": run.visits.ravel()}


def _described(error: BaseException) -> str:
    """The error, then the lines of the user's code that led to it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(_PACKAGE)]
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_list(frames[-8:]))}".rstrip()


@functools.lru_cache(maxsize=4)
def packed(job: Job) -> bytes:
    """The job as bytes that any executor can carry, with the code of notebooks and users' files in them."""
    for name, module in list(sys.modules.items()):
        if name.startswith("monmdp_user_"):
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"{job.title} cannot be sent to other processes, so use one worker: {error}"
        ) from None


_unpacked = functools.lru_cache(maxsize=4)(cloudpickle.loads)


def train_packed(job: bytes, seeds: range, version: str) -> Batch:
    if version != __version__:
        raise RuntimeError(
            f"a worker has monmdp {__version__}, and the experiment was started with {version}"
        )
    return train_batch(_unpacked(job), seeds)
