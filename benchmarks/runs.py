"""One run with all its checkpoints, against the CPU time of the authors' code as shipped."""

import functools
import statistics
from collections.abc import Iterator

from benchmarks.harness import Figure, cpu_seconds, machine_scale, reference
from monmdp.exact import solve
from monmdp.problems import make_problem
from monmdp.training import train


def _run(row: dict[str, str]) -> None:
    train(solve(make_problem(row["env"], row["monitor"])), row["agent"], steps=int(row["steps"]))


def measure() -> Iterator[Figure]:
    yield Figure("calibration loop, against the reference machine", machine_scale(), "×")
    ratios = []
    for row in reference("timings.csv"):
        seconds = cpu_seconds(functools.partial(_run, row))
        ratios.append(float(row["cpu_seconds"]) * machine_scale() / seconds)
        job = f"`{row['env']}` × `{row['monitor']}`, `{row['agent']}` ({seconds * 1e3:.1f} ms)"
        yield Figure(job, ratios[-1], "×")
    mean = statistics.geometric_mean(ratios)
    yield Figure("one run against the authors' code as shipped, geometric mean", mean, "×", at_least=1000)
