"""From a name to an environment, a monitor or a problem."""

from pathlib import Path

from monmdp.model import Environment, Monitor, Problem
from monmdp.problems.grid import read_grid
from monmdp.problems.monitors import MONITORS, Spaces
from monmdp.problems.river_swim import river_swim
from monmdp.support.errors import unknown
from monmdp.support.names import parse_name
from monmdp.support.options import checked, resolve_options

GRIDS = {path.stem: path for path in sorted((Path(__file__).parent / "grids").glob("*.toml"))}
ENVIRONMENTS = sorted([*GRIDS, "river-swim"])


def make_environment(name: str, folder: Path = Path()) -> Environment:
    """The environment with this name. Paths are relative to `folder`."""
    parsed = parse_name(name)
    if parsed.head in GRIDS:
        return read_grid(GRIDS[parsed.head], parsed.options)
    if parsed.head == "river-swim":
        return river_swim(**resolve_options(parsed.head, river_swim, parsed.options))
    if parsed.head.lower().endswith(".toml"):
        return read_grid(folder / parsed.head, parsed.options)
    if parsed.head.startswith("gym/"):
        from monmdp.problems.gym_tables import from_gymnasium, make_gymnasium

        ours = {key: parsed.options.pop(key) for key in ("horizon", "r_min") if key in parsed.options}
        env = make_gymnasium(parsed.head.removeprefix("gym/"), parsed.options)
        return from_gymnasium(env, **resolve_options(parsed.head, from_gymnasium, ours, skip=1))
    raise unknown("environment", parsed.head, ENVIRONMENTS)


def make_monitor(name: str, env: Spaces, folder: Path = Path()) -> Monitor:
    """The monitor with this name, for `env`. Every monitor takes `oracle=true`, which shows all rewards."""
    parsed = parse_name(name)
    oracle = checked("oracle", parsed.options.pop("oracle", False), bool)
    if parsed.head not in MONITORS:
        raise unknown("monitor", parsed.head, MONITORS)
    factory = MONITORS[parsed.head]
    monitor = factory(env, **resolve_options(parsed.head, factory, parsed.options, skip=1))
    return monitor.as_oracle() if oracle else monitor


def make_problem(
    env: str | Environment, monitor: str | Monitor = "mdp", gamma: float = 0.99, folder: Path = Path()
) -> Problem:
    """An environment under a monitor, each given by name or as an object. Paths are relative to `folder`."""
    environment = make_environment(env, folder) if isinstance(env, str) else env
    watcher = make_monitor(monitor, environment, folder) if isinstance(monitor, str) else monitor
    return Problem(environment, watcher, gamma)
