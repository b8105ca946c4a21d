"""Experiment files, and the suites, which are such files shipped in the package."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monmdp.experiments.experiment import Block, Experiment
from monmdp.support.errors import InputError, naming, unknown
from monmdp.support.files import parse_toml, read_text

SUITES = {path.stem: path for path in sorted((Path(__file__).parent / "suites").glob("*.toml"))}


def load_experiment(source: str | Path) -> Experiment:
    """A suite by its name, or an experiment file. Paths in a file are relative to it."""
    path = SUITES.get(str(source), Path(source))
    if not path.suffix and not path.is_file():
        raise unknown("suite", source, SUITES)
    top = parse_toml(read_text(path), path)
    tables = top.pop("block", [{}])
    tables = [tables] if isinstance(tables, dict) else tables
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise InputError(f"{path}: each block begins with a line [[block]]")
    shared = _block(Block(), top, path, str(source))
    blocks = [
        _block(shared, table, path, f"{source}, block {number}") if table else shared
        for number, table in enumerate(tables, 1)
    ]
    for block in blocks:
        if not block.envs:
            raise InputError(f'{block.where}: envs is missing: write, for example, envs = ["hazard"]')
    return Experiment.of(blocks)


def _block(base: Block, table: Mapping[str, Any], path: Path, where: str) -> Block:
    with naming(where):
        block = base.updated(table, path.parent)
        for item in block.envs + block.monitors + block.agents:
            if not isinstance(item.thing, str):
                raise InputError(f"expected a name in quotes, got {item.thing!r}")
    return dataclasses.replace(block, where=where)
