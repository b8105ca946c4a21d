"""Seeded maps of any size."""

from pathlib import Path

import numpy as np


def field(side: int) -> str:
    """An open square with scattered walls, cacti and hidden cells, from one corner to the other."""
    cells = np.random.default_rng(side).choice(list(".#X?"), (side, side), p=[0.9, 0.06, 0.02, 0.02])
    cells[:2, :2] = cells[-2:, -2:] = "."
    return _text(cells)


def maze(side: int) -> str:
    """A binary-tree maze, turned so that its corridors run against the order of the states."""
    rng, cells = np.random.default_rng(side), np.full((side, side), "#")
    cells[::2, ::2] = cells[-1, -2:] = cells[-2, -2:] = "."
    for row in range(0, side, 2):
        for column in range(0, side, 2):
            ways = [(row + 1, column)] * (row + 2 < side) + [(row, column - 1)] * (column > 0)
            if ways:
                cells[ways[rng.integers(len(ways))]] = "."
    return _text(cells)


def strip(length: int) -> str:
    """An open hall, four cells wide."""
    return _text(np.full((4, length), "."))


def _text(cells: np.ndarray) -> str:
    cells[0, 0], cells[-1, -1] = "S", "G"
    return "\n".join(map("".join, cells))


def write(folder: Path, grid: str, horizon: int = 500) -> Path:
    path = folder / f"grid-{len(grid)}.toml"
    path.write_text(f'horizon = {horizon}\ngrid = """\n{grid}\n"""\n')
    return path
