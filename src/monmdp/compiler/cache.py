"""Compiling a function for one signature, through a disk cache that never serves old code."""

import functools
import hashlib
import logging
import pickle
import types
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from monmdp.compiler.fragments import FragmentCompiler, KernelCompiler

log = logging.getLogger("monmdp")

_Function = TypeVar("_Function", bound=Callable[..., Any])

_KERNEL_FOLDERS = ("compiler", "model", "exact", "agents", "training")


def is_ours(definition: Any) -> bool:
    """Whether a class or function is part of this package, and so covered by the cache's digest."""
    return str(definition.__module__).startswith("monmdp.")


@functools.cache
def _source_digest() -> str:
    # Numba looks only at the file of the outermost function, and would miss an edit to what it calls.
    package = Path(__file__).parent.parent
    files = sorted(file for folder in _KERNEL_FOLDERS for file in (package / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@functools.cache
def _announce(outlook: str) -> None:
    log.warning("Compiling. This takes some seconds, and %s.", outlook)


class _Cache(FunctionCache):
    """A damaged or unwritable cache costs a compilation, not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = None
        try:
            # The public method first loads all of Numba's typing tables, which only compiling needs.
            numba.core.runtime.rtsys.initialize(target_context)
            found = self._load_overload(sig, target_context)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
        if found is None:
            _announce("later runs reuse the result")
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any], *example: object, nogil: bool = False) -> Callable[..., Any]:
    """`function` compiled for arguments of the same types as `example`."""
    return compile_for(function, tuple(numba.typeof(value) for value in example), nogil)


def compile_for(function: Callable[..., Any], signature: tuple[Any, ...], nogil: bool) -> Callable[..., Any]:
    key = (function, signature, nogil)
    if key not in _compiled:
        with global_compiler_lock:
            if key not in _compiled:
                _compiled[key] = _compile(function, signature, nogil)
    return _compiled[key]


_compiled: dict[object, Callable[..., Any]] = {}


def _compile(function: Any, signature: tuple[Any, ...], nogil: bool) -> Callable[..., Any]:
    # One cache index for each signature: processes that add to a shared index can swap its entries.
    tag = hashlib.sha256(f"{_source_digest()}{signature}{nogil}{numba.config.BOUNDSCHECK}".encode())
    clone = types.FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    clone.__qualname__ = f"{function.__qualname__}_{tag.hexdigest()[:16]}"
    ours = is_ours(function) and all(getattr(kind, "cacheable", True) for kind in signature)
    dispatcher = numba.njit(nogil=nogil, pipeline_class=KernelCompiler, **_jit_options(function))(clone)
    if ours:
        try:
            dispatcher._cache = _Cache(clone)
        except RuntimeError:
            _announce("will again until NUMBA_CACHE_DIR names a folder that can be written")
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _jit_options(function: Any) -> dict[str, Any]:
    """Users' code keeps Python's checks on indices and division; ours is tested with them instead."""
    checks = {"error_model": "numpy"} if is_ours(function) else {"boundscheck": True}
    return {"no_cfunc_wrapper": True, **checks}


def callee_options(function: Any) -> dict[str, Any]:
    """The options for a function that only compiled code calls."""
    if is_ours(function):
        return _jit_options(function) | {"pipeline_class": FragmentCompiler}
    from monmdp.compiler import draws

    draws.adapted.add(function)
    for name in function.__code__.co_names:  # a user need not mark the helpers in the same file
        helper = function.__globals__.get(name)
        if isinstance(helper, types.FunctionType) and helper.__globals__ is function.__globals__:
            compilable(helper)
    return _jit_options(function)


_marked: set[object] = set()


def compilable(function: _Function) -> _Function:
    """Marks a plain function that compiled methods may call. It stays callable from Python."""
    if function not in _marked:
        _marked.add(function)
        register_jitable(**callee_options(function))(function)
    return function
