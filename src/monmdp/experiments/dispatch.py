"""Finding the runs that a folder lacks, and choosing where each is done."""

import logging
import tracemalloc
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from monmdp.exact import Solution
from monmdp.experiments import pools
from monmdp.experiments.experiment import Experiment
from monmdp.experiments.job import Job
from monmdp.experiments.manifest import record
from monmdp.experiments.plan import Planned, plan
from monmdp.experiments.scheduler import Scheduler
from monmdp.experiments.seeds import Seeds, count, part, union, without
from monmdp.experiments.store import run_files, seeds_in
from monmdp.support.errors import InputError
from monmdp.support.files import make_folder
from monmdp.support.limits import memory_limit
from monmdp.training.trainer import generators

log = logging.getLogger("monmdp")


class _Needs(NamedTuple):
    """Whether a job's runs leave the GIL free, and the bytes that its agent starts with."""

    compiled: bool
    memory: int


def dispatch(
    experiment: Experiment,
    folder: Path,
    shard: tuple[int, int],
    workers: int | None,
    executor: Executor | None,
    dask: str | None,
    progress: Callable[[float, int], None],
) -> dict[str, list[int]]:
    """Do the missing runs. Returns the seeds that failed, by the title of their job."""
    planned = plan(experiment)
    wanted = _share(planned, *shard)
    missing = {
        job: left
        for job, seeds in wanted.items()
        if (left := without(seeds, seeds_in(run_files(folder, job.key, repair=True))))
    }
    needs = {job: _try_out(job, seeds[0].start) for job, seeds in missing.items()}
    total, to_do = (sum(map(count, seeds.values())) for seeds in (wanted, missing))
    scheduler = Scheduler(folder, lambda done: progress(done, to_do))
    with ExitStack() as stack:
        elsewhere = None
        if dask is not None:
            elsewhere = stack.enter_context(pools.dask_cluster(dask))
        elif executor is not None:
            elsewhere = pools.borrowed(executor, workers or pools.usable_cpus())
        make_folder(folder)
        record(folder, [entry for entry, _ in planned])
        workers = elsewhere.workers() if elsewhere else _fitting(workers or pools.usable_cpus(), needs)
        workers = min(workers, to_do)
        where = f" on {workers} worker{'s' * (workers > 1)}" if to_do else ""
        log.info(f"Runs: {total:,} asked for, {total - to_do:,} already stored, {to_do:,} to do{where}.")
        progress(0, to_do)
        if elsewhere:
            scheduler.run(elsewhere, missing)
        else:
            for pool in (pools.threads, pools.processes):
                if jobs := {
                    j: seeds for j, seeds in missing.items() if _pool(needs[j], workers, to_do) is pool
                }:
                    with pool(workers) as local:
                        scheduler.run(local, jobs)
    return dict(scheduler.failed)


def _share(planned: list[Planned], index: int, shards: int) -> dict[Job, Seeds]:
    """This shard's seeds of each distinct job. What is stored does not alter it, so shards cannot race."""
    jobs: dict[str, tuple[Job, Seeds]] = {}
    for entry, job in planned:
        first, seeds = jobs.get(job.key, (job, ()))
        jobs[job.key] = first, union(seeds + entry.seeds)
    # Turning the parts from job to job evens out the load where seeds do not divide, or are too few.
    return {
        job: part(seeds, (index + turn) % shards, shards) for turn, (job, seeds) in enumerate(jobs.values())
    }


def _try_out(job: Job, seed: int) -> _Needs:
    """Build the agent once, so that one that is too large or cannot be compiled is refused at the start."""
    problem, recipe = job.problem, job.recipe
    spec, rng, traced = problem.spec(job.steps), generators(seed)[1], tracemalloc.is_tracing()
    try:
        monitor = problem.known_monitor if recipe.needs_monitor else None
        tracemalloc.start()
        try:
            before = tracemalloc.get_traced_memory()[0]
            agent = recipe.build(spec, rng, monitor)
            compiled, memory = agent.compiled, tracemalloc.get_traced_memory()[0] - before
            del agent
        finally:
            if not traced:
                tracemalloc.stop()
        if compiled and not isinstance(recipe.source, str):
            job.trainer(seed)
    except InputError as error:
        raise InputError(f"{job.title}: {error}") from None
    except (Exception, SystemExit):  # it may be this seed's alone, and its run will report it
        return _Needs(False, 0)
    return _Needs(compiled and isinstance(job.source, Solution), memory)


def _pool(need: _Needs, workers: int, runs: int) -> object:
    """Threads start at once. But setting up a compiled run holds the GIL, which many would queue for."""
    crowded = workers > 4 and runs > 1000
    return pools.threads if workers == 1 or (need.compiled and not crowded) else pools.processes


def _fitting(workers: int, needs: dict[Job, _Needs]) -> int:
    """Fewer workers, where so many agents would not fit in memory together."""
    largest = max((need.memory for need in needs.values()), default=0)
    return max(1, min(workers, int(memory_limit() // max(largest, 1))))
