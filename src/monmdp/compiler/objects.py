"""The compiled twin of a Python object."""

import dis
import functools
import hashlib
import inspect
import struct
import weakref
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from monmdp.compiler import structs
from monmdp.compiler.cache import compile_for, is_ours, kernel
from monmdp.compiler.structs import Slot, StructType
from monmdp.support.errors import InputError

_KINDS = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    np.random.Generator: numba.typeof(np.random.default_rng(0)),
}
_FORMATS = {bool: "?", np.bool_: "?", int: "q", np.int64: "q", float: "d", np.float64: "d"}
_array_kinds: dict[object, Any] = {}
_struct_types: dict[object, StructType] = {}


class Compiled:
    """An object's attributes laid out for compiled code, which runs the methods of its class on them.

    Attributes are numbers, text, None, tuples of these, arrays, NumPy generators, and objects whose class
    says `compiled = True`. Arrays and generators are shared with the original object. Numbers, and
    arrays that a method replaces, reach it when `unpack` is called.
    """

    def __init__(self, original: Any, twins: dict[int, "Compiled"] | None = None) -> None:
        twins = {} if twins is None else twins  # an object that is held twice is still one object
        twins[id(original)] = self
        self._original = original
        self._methods: dict[str, Callable[..., Any]] = {}
        self._values = {
            name: (twins.get(id(value)) or Compiled(value, twins)) if _nests(value) else value
            for name, value in vars(original).items()
        }
        kinds = [_kind(original, name, value) for name, value in self._values.items()]
        key = (type(original), *self._values, *map(id, kinds))  # Numba interns types, but hashes them slowly
        if key not in _struct_types:
            _struct_types[key] = _struct_type(type(original), tuple(zip(self._values, kinds, strict=True)))
        self._numba_type_ = _struct_types[key]
        self._memory = np.zeros(self._numba_type_.size, np.uint8)
        self._address = self._memory.ctypes.data
        memory, held = self._memory.data, []
        for slot, value in zip(self._numba_type_.slots.values(), self._values.values(), strict=True):
            if type(value) in _FORMATS:
                struct.pack_into(_FORMATS[type(value)], memory, slot.offset, value)
            elif isinstance(value, Compiled):
                struct.pack_into("P", memory, slot.offset, value._address)
            elif slot.lent and isinstance(value, np.ndarray):
                words = structs.lent_array(value)
                struct.pack_into("n" * len(words), memory, slot.offset, *words)
            else:
                access = _access(slot.kind)
                access(structs.STORE, self._address + slot.offset, value)
                held.append((access, slot.offset, value))
        if held:
            weakref.finalize(self, _release, self._memory, held).atexit = False

    def __getattr__(self, name: str) -> Any:
        """The present value of an attribute, or a method compiled on first use (keep it for reuse)."""
        if name.startswith("__"):
            raise AttributeError(name)
        if name in self._values:
            slot, value = self._numba_type_.slots[name], self._values[name]
            if type(value) in _FORMATS:
                return struct.unpack_from(_FORMATS[type(value)], self._memory.data, slot.offset)[0]
            if slot.lent or isinstance(value, Compiled):
                return value
            return _access(slot.kind)(structs.LOAD, self._address + slot.offset, value)
        function = getattr(type(self._original), name)

        def call(*args: Any) -> Any:
            if name not in self._methods:
                self._methods[name] = kernel(function, self, *args)
            return self._methods[name](self, *args)

        return call

    def unpack(self) -> Any:
        """The original object, brought up to date."""
        for name in self._values:
            value = self.__getattr__(name)
            vars(self._original)[name] = value.unpack() if isinstance(value, Compiled) else value
        return self._original


def _nests(value: object) -> bool:
    return getattr(type(value), "compiled", False) is True


@functools.cache
def _access(kind: Any) -> Callable[..., Any]:
    return compile_for(structs.access, (types.int64, types.int64, kind), False)


def _release(memory: np.ndarray, held: list[tuple[Callable[..., Any], int, Any]]) -> None:
    for access, offset, value in held:
        access(structs.RELEASE, memory.ctypes.data + offset, value)


def _kind(owner: object, name: str, value: Any) -> Any:
    if type(value) in _KINDS:
        return _KINDS[type(value)]
    if isinstance(value, Compiled):
        return value._numba_type_
    if type(value) is np.ndarray:  # Numba takes longer to type a run's arrays than a short run takes
        key = (value.dtype, value.ndim, value.flags.num)
        if key not in _array_kinds:
            _array_kinds[key] = numba.typeof(value)
        return _array_kinds[key]
    if value is None or isinstance(value, np.ndarray | np.generic | np.random.Generator | str | tuple):
        return numba.typeof(value)
    raise InputError(
        f"{type(owner).__name__}.{name} is a {type(value).__name__}, which cannot be compiled: "
        "keep it in numbers or NumPy arrays, or remove `compiled = True`"
    )


def _struct_type(cls: type, kinds: tuple[tuple[str, Any], ...]) -> StructType:
    assigned = {
        instruction.argval
        for name, function in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("__")
        for instruction in dis.get_instructions(function)
        if instruction.opname == "STORE_ATTR"
    }
    slots, size = {}, 0
    for name, kind in kinds:
        lent = isinstance(kind, types.Array | types.NumPyRandomGeneratorType) and name not in assigned
        slots[name] = Slot(kind, size, lent)
        size += structs.slot_size(kind)
    # A user's class is told apart by identity: a notebook can define two with one name.
    identity = cls.__module__ if is_ours(cls) else id(cls)
    label = f"{cls.__name__}_{hashlib.sha256(f'{identity}{kinds}'.encode()).hexdigest()[:16]}"
    structs.classes[label] = cls
    cacheable = is_ours(cls) and all(getattr(kind, "cacheable", True) for _, kind in kinds)
    return StructType(label, slots, size, cacheable)
