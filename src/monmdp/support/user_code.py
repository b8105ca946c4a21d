"""A class or function from a user's Python file."""

import functools
import hashlib
import linecache
import re
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monmdp.support.errors import InputError, unknown
from monmdp.support.files import read_text


@dataclass(frozen=True)
class UserCode:
    """A member of a file as the file read at one moment, so later edits and other machines see the same."""

    path: Path
    source: str
    member: str

    @classmethod
    def read(cls, path: Path, member: str) -> "UserCode":
        return cls(path.absolute(), read_text(path), member)

    def load(self) -> Any:
        module = _execute(self.path, self.source)
        if not hasattr(module, self.member):
            own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
            raise InputError(f"{self.path}: {unknown('class or function', self.member, own)}")
        return getattr(module, self.member)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report an exception from within as bad input, at its line of this file."""
        try:
            yield
        except Exception as error:
            raise _fault(self.path, error) from error

    def digest(self) -> str:
        """Covers the file, and the modules beside it that it imports."""
        module = _execute(self.path, self.source)
        return hashlib.sha256(repr([self.source, self.member, module.__neighbours__]).encode()).hexdigest()


def definition_digest(definition: Any) -> str:
    """A digest of a class or function in memory, with the functions and constants of its module that it uses.

    It is the same in another process, and in a notebook after the same cell has run again.
    """
    return hashlib.sha256(repr(_describe(definition, set())).encode()).hexdigest()


def _describe(value: Any, seen: set[int]) -> object:
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, [_describe(constant, seen) for constant in value.co_consts]]
    if isinstance(value, type | types.FunctionType):
        file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
        library = value.__module__.partition(".")[0] in {"monmdp", *sys.stdlib_module_names}
        if library or "site-packages" in file or id(value) in seen:
            return value.__qualname__
        seen.add(id(value))
        return _describe(_parts(value), seen)
    if isinstance(value, functools.partial):
        return _describe([value.func, value.args, value.keywords], seen)
    if isinstance(value, dict | list | tuple):
        return [_describe(item, seen) for item in (value.items() if isinstance(value, dict) else value)]
    if isinstance(value, set | frozenset):
        return sorted(repr(item) for item in value)
    if hasattr(value, "tobytes"):
        return value.tobytes()
    if inner := getattr(value, "__wrapped__", None) or getattr(value, "fget", None):
        return _describe(inner, seen)
    return re.sub(r" at 0x\w+", "", repr(value))


def _parts(definition: Any) -> list[object]:
    if isinstance(definition, type):
        own = {
            k: v for k, v in vars(definition).items() if k == "__init__" or not k.startswith(("__", "_abc"))
        }
        return [definition.__bases__, own]
    codes, names = [definition.__code__], set()
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        names.update(code.co_names)
    used = [definition.__globals__[name] for name in sorted(names & definition.__globals__.keys())]
    cells = [cell.cell_contents for cell in definition.__closure__ or ()]
    return [definition.__code__, definition.__defaults__, definition.__kwdefaults__, used, cells]


def _execute(path: Path, source: str) -> types.ModuleType:
    module = _executed(path, source)
    if any(read_text(path.parent / name) != text for name, text in module.__neighbours__):
        _executed.cache_clear()
        module = _executed(path, source)
    return module


@functools.cache
def _executed(path: Path, source: str) -> types.ModuleType:
    module = types.ModuleType("monmdp_user_" + hashlib.sha256(f"{path}{source}".encode()).hexdigest()[:16])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    linecache.checkcache(str(path))
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True  # bytecode is judged by the second, and would hide a quick edit
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        raise _fault(path, error) from error
    finally:
        sys.dont_write_bytecode = bytecode
        sys.path.remove(str(path.parent))
    vars(module)["__neighbours__"] = _forget_neighbours(path.parent, set(sys.modules) - before)
    return module


def _fault(path: Path, error: Exception) -> InputError:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
    place = f"{path}, line {lines[-1]}" if lines else path
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return InputError(f"{place}: {kind}{error}")


def _forget_neighbours(folder: Path, imported: set[str]) -> list[tuple[str, str]]:
    """File name and text of the modules imported from `folder`. They are unloaded, to be read afresh."""
    found = []
    for name in sorted(imported):
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        if file.suffix == ".py" and file.is_relative_to(folder):
            relative = file.relative_to(folder)
            if Path(relative.parts[0]).stem == name.partition(".")[0]:
                found.append((str(relative), read_text(file)))
                del sys.modules[name]
    return found
