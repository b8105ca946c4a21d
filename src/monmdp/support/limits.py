"""Limits on size. Input past one is refused before anything is allocated for it."""

import functools

from monmdp.support.errors import InputError

MAX_JOINT_PAIRS = 50_000_000
MAX_MONITOR_ROWS = 2_000_000
MAX_HORIZON = 1_000_000
MAX_REWARD = 1e100
MAX_STEPS = 10**12
MAX_CHECKPOINTS = 1_000_000
MAX_SEEDS = 10_000_000
MAX_COMBINATIONS = 100_000
MAX_WORKERS = 4096
DEFAULT_HORIZON = 200


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is more than the limit of {limit:,}")


@functools.cache
def memory_limit() -> float:
    """Half of this machine's memory, in bytes."""
    import psutil

    return psutil.virtual_memory().total / 2


def require_memory(size: float, what: str) -> None:
    """Refuse a job whose `size` in bytes is over `memory_limit`."""
    room = memory_limit()
    if size > room:
        raise InputError(
            f"{what} would need about {size / 1e9:,.1f} GB, "
            f"and the limit is half of this machine's memory, {room / 1e9:,.1f} GB"
        )
