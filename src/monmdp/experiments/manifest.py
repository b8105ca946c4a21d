"""What the names in a results folder stand for: `manifests/NUMBER-CHECKSUM.json`.

A `run` that asks for something new adds a manifest. Read in order, they give the folder's present view.
"""

import dataclasses
import datetime
import importlib.metadata
import json
import logging
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monmdp.experiments.seeds import Seeds, count, union
from monmdp.experiments.store import add_file, intact
from monmdp.support.errors import InputError
from monmdp.support.version import __version__

log = logging.getLogger("monmdp")

FORMAT = 1
_MANIFEST = re.compile(r"(\d+)-[0-9a-f]{16}\.json")

Names = tuple[str, str, str]


@dataclass(frozen=True)
class Entry:
    """One agent on one problem, as named.

    Attributes:
        key: the folder of its runs; a digest of everything that decides them but the seed.
        digests: of the `problem`, the `agent`, and the `env_file` and `monitor_file` where there are any.
        options, settings: the agent's resolved options, and those of the run.
        problem: a `ProblemSummary` as JSON.
    """

    env: str
    monitor: str
    agent: str
    key: str
    seeds: Seeds
    digests: dict[str, str]
    options: dict[str, Any]
    settings: dict[str, Any]
    problem: dict[str, Any]
    versions: dict[str, str] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def names(self) -> Names:
        return self.env, self.monitor, self.agent


def read_view(folder: Path, *, as_of: int | None = None, repair: bool = False) -> dict[Names, Entry]:
    """The entries in force, in the order in which they were first asked for."""
    view: dict[Names, Entry] = {}
    for number, path in _manifests(folder):
        with suppress(FileNotFoundError):  # set aside by another process
            if (as_of is None or number <= as_of) and intact(path, content := path.read_bytes(), repair):
                view = _merged(view, _entries(json.loads(content), path))
    return view


def record(folder: Path, entries: list[Entry]) -> None:
    """Make `entries` part of the folder's view, and say what they displace."""
    before = read_view(folder, repair=True)
    after = _merged(before, entries)
    if any(count(after[entry.names].seeds) > count(entry.seeds) for entry in entries):
        log.warning(
            "%s also holds other seeds of these agents, and its tables and figures pool them all. "
            "Use a new folder to keep them apart, as after tuning.",
            folder,
        )
    if after == before:
        return
    last = max((number for number, _ in _manifests(folder)), default=0)
    add_file(folder / "manifests", f"{last + 1:04d}", _encoded(entries), "json")
    if old := [names for names, e in before.items() if names not in after or after[names].key != e.key]:
        log.warning(
            "Files or settings have changed under names that %s already holds: %s%s. The earlier results "
            "are set aside, not deleted; `monmdp export --as-of %d` reads them.",
            folder,
            " × ".join(old[0]),
            f" and {len(old) - 1} more" if len(old) > 1 else "",
            last,
        )


def _merged(view: dict[Names, Entry], entries: list[Entry]) -> dict[Names, Entry]:
    """An earlier entry stays unless one of its names has come to mean something else."""
    problems = {(e.env, e.monitor): e.digests["problem"] for e in entries}
    meanings = dict(meaning for entry in entries for meaning in _meanings(entry))

    def current(old: Entry) -> bool:
        changed = {kind for (kind, name), was in _meanings(old) if meanings.get((kind, name), was) != was}
        if (old.env, old.monitor) in problems:  # its tables are known, so an edited comment does not count
            return problems[old.env, old.monitor] == old.digests["problem"] and "agent" not in changed
        return not changed

    renewed = {entry.names for entry in entries}
    merged = {names: old for names, old in view.items() if names in renewed or current(old)}
    for entry in entries:
        old = merged.get(entry.names)
        earlier = old.seeds if old and old.key == entry.key else ()
        merged[entry.names] = dataclasses.replace(entry, seeds=union(earlier + entry.seeds))
    return merged


def _meanings(entry: Entry) -> Iterable[tuple[tuple[str, str], str | None]]:
    for kind, name in zip(("env_file", "monitor_file", "agent"), entry.names, strict=True):
        yield (kind, name), entry.digests.get(kind)


def _manifests(folder: Path) -> list[tuple[int, Path]]:
    paths = (folder / "manifests").glob("*.json")
    return sorted((int(match[1]), path) for path in paths if (match := _MANIFEST.fullmatch(path.name)))


def _encoded(entries: list[Entry]) -> bytes:
    places: dict[int, int] = {}  # the agents on one problem share its summary
    problems: list[dict[str, Any]] = []
    cells = []
    for entry in entries:
        if id(entry.problem) not in places:
            places[id(entry.problem)] = len(problems)
            problems.append(entry.problem)
        cell = {key: value for key, value in vars(entry).items() if key != "versions"}
        spans = [[span[0], span[-1]] for span in entry.seeds]
        cells.append(cell | {"seeds": spans, "problem": places[id(entry.problem)]})
    versions = {name: importlib.metadata.version(name) for name in ("numpy", "numba", "polars")}
    manifest = {
        "format": FORMAT,
        "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "versions": {"monmdp": __version__, "python": platform.python_version(), **versions},
        "cells": cells,
        "problems": problems,
    }
    return json.dumps(manifest).encode()


def _entries(manifest: dict[str, Any], path: Path) -> list[Entry]:
    if manifest["format"] > FORMAT:
        raise InputError(f"{path} has format {manifest['format']}, which needs a later release of monmdp")
    return [
        Entry(
            **cell
            | {
                "seeds": tuple(range(first, last + 1) for first, last in cell["seeds"]),
                "problem": manifest["problems"][cell["problem"]],
                "versions": manifest["versions"],
            }
        )
        for cell in manifest["cells"]
    ]
