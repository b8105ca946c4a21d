"""The error for bad input, and help with typos."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A name, option, file or table that cannot be used. The message names the place and the cause."""


def unknown(kind: str, given: object, valid: Iterable[object]) -> InputError:
    """The error for a name that is not among the valid ones, with the nearest that is."""
    names = [str(name) for name in valid]
    nearest = difflib.get_close_matches(str(given)[:100].lower(), names[:10_000], n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
    return InputError(f"unknown {kind} '{given}'.{hint} Valid: {listed or 'none'}.")


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Begin each `InputError` from within with `place`, unless it does so already."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(place)):
            raise
        raise InputError(f"{place}: {error}") from None
