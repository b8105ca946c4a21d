"""Options are the parameters of a function or class, checked against their annotations."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from monmdp.support.errors import InputError, unknown
from monmdp.support.limits import MAX_HORIZON, MAX_REWARD
from monmdp.support.names import literal

Number = Annotated[float, Field(ge=-MAX_REWARD, le=MAX_REWARD)]
NonNegative = Annotated[float, Field(ge=0, le=MAX_REWARD)]
Probability = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Discount = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Horizon = Annotated[int, Field(ge=1, le=MAX_HORIZON)]


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))


def checked(key: str, value: object, annotation: Any) -> Any:
    """`value` as the annotated type. Text is read as the number or boolean that it spells."""
    adapter = _adapter(annotation)
    if annotation is not Any:
        with suppress(ValidationError):
            return adapter.validate_python(value)
    try:
        return adapter.validate_python(literal(value))
    except ValidationError as error:
        causes = dict.fromkeys(issue["msg"].removeprefix("Input ") for issue in error.errors())
        raise InputError(f"{key}={value} {', or '.join(causes)}") from None


def parameters(factory: Callable[..., Any], skip: int = 0) -> dict[str, inspect.Parameter]:
    """The options of `factory`: its named parameters after the first `skip`."""
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # an annotation that exists only for type checkers
        signature = inspect.signature(factory)
    found = list(signature.parameters.values())[skip:]
    return {p.name: p for p in found if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


def resolve_options(
    owner: str, factory: Callable[..., Any], given: Mapping[str, object], skip: int = 0
) -> dict[str, Any]:
    """Every option of `factory` with its checked or default value. Errors begin with `owner`."""
    known = parameters(factory, skip)
    resolved = {}
    try:
        for key in given:
            if key not in known:
                raise unknown("option", key, known)
        for key, parameter in known.items():
            if key in given:
                resolved[key] = _option(parameter, given[key])
            elif parameter.default is parameter.empty:
                raise InputError(f"option '{key}' is required")
            else:
                resolved[key] = parameter.default
    except InputError as error:
        raise InputError(f"{owner}: {error}") from None
    return resolved


def _option(parameter: inspect.Parameter, value: object) -> Any:
    annotation = parameter.annotation
    if annotation is parameter.empty or isinstance(annotation, str):
        kind = type(parameter.default)
        # An unannotated `bonus=1` does not say that fractions are wrong.
        annotation = {bool: bool, float: float, str: str, int: int | float}.get(kind, Any)
        value = literal(value) if kind is int else value
    return checked(parameter.name, value, annotation)
