"""Scout's ideas, each of which can be switched off to measure what it is worth."""

from typing import Literal

Idea = Literal["pooling", "checking", "focus", "costs", "variance", "outcomes", "arrivals"]


class Ideas:
    """All on, except the one named by `without`."""

    compiled = True

    def __init__(self, without: Idea | None) -> None:
        self.pooling = without != "pooling"  # the monitor is guessed to behave alike everywhere
        self.checking = without != "checking"  # and that guess is checked
        self.focus = without != "focus"  # unseen rewards on the hopeful path come first
        self.costs = without != "costs"  # exploring counts its regret
        self.variance = without != "variance"  # uncertain estimates get a bonus
        self.outcomes = without != "outcomes"  # rewards belong to outcomes, not pairs
        self.arrivals = without != "arrivals"  # outcomes that arrive alike are guessed to be alike
