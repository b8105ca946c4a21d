"""Numbering the values of a discrete Gymnasium space."""

import itertools
import math
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Space, Tuple

from monmdp.model.validation import Labels
from monmdp.problems.gym_source import values_of
from monmdp.support.errors import InputError
from monmdp.support.limits import require_at_most

MAX_VALUES = 2_000_000


def labels_in(space: Space[Any]) -> Labels:
    """Every value of the space, as integers and tuples."""
    if isinstance(space, Discrete):
        require_at_most(int(space.n), MAX_VALUES, "values in a space")
        return values_of(space)
    if not isinstance(space, Tuple | MultiDiscrete):
        raise InputError(f"its space {space} is not Discrete, MultiDiscrete or a Tuple of these")
    parts = [
        labels_in(space[i]) for i in range(len(space.nvec if isinstance(space, MultiDiscrete) else space))
    ]
    require_at_most(math.prod(map(len, parts)), MAX_VALUES, "values in a space")
    return tuple(itertools.product(*parts))


def label_of(value: Any) -> Any:
    """The label of a value that an environment returned."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return tuple(map(label_of, value)) if isinstance(value, tuple | list) else value


def value_of(label: Any, space: Space[Any]) -> Any:
    """The value that an environment expects for a label."""
    if isinstance(space, Tuple):
        return tuple(map(value_of, label, space))
    return np.array(label, space.dtype) if isinstance(space, MultiDiscrete) else label
