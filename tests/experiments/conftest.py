import textwrap

import pytest

AGENTS = '''
    import os
    import time
    from pathlib import Path

    import numpy as np

    from monmdp import Agent

    LEAN = 0


    class Walker(Agent):
        """Acts at random, recommends action LEAN, and can leave a mark for each run that it finishes."""

        def __init__(self, spec, rng, marks="", fail=-1.0, die=-1.0, pause=0.0):
            self.spec, self.rng, self.marks, self.pause, self.steps = spec, rng, marks, pause, 0
            self.luck = rng.random()
            self.fails, self.dies = self.luck < fail, self.luck < die

        def act(self, state):
            if self.fails:
                raise RuntimeError("out of luck")
            if self.dies:
                os._exit(9)
            return int(self.rng.integers(self.spec.actions))

        def observe(self, step):
            self.steps += 1
            if self.marks and self.steps == self.spec.steps:
                with Path(self.marks).open("a") as file:
                    file.write(f"{os.getpid()}\\n")
            if self.steps == self.spec.steps:
                time.sleep(self.pause)

        def recommend(self):
            return np.tile(np.arange(self.spec.actions) == LEAN, (self.spec.states, 1))
'''


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder with a grid, g.toml, and a plain Python agent, mine.py:Walker."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.toml").write_text('horizon = 10\ngrid = "S.G"\n')
    (tmp_path / "mine.py").write_text(textwrap.dedent(AGENTS))
    return tmp_path


@pytest.fixture
def to_do():
    """Calls `run` with some arguments, and returns how many runs it had to do."""
    from monmdp.experiments import run

    def count(*arguments, **options):
        totals = []
        run(*arguments, **options, progress=lambda done, total: totals.append(total))
        return totals[0]

    return count
