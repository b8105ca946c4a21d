"""Terminal output in which users' text is never read as markup."""

from rich.console import Console

_UNLIMITED = 10_000


def console(*, stderr: bool = False) -> Console:
    """Standard output for results, or standard error for progress. Only a terminal wraps lines."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = _UNLIMITED
    return made
