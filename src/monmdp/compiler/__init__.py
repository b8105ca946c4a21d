"""Runs ordinary Python classes as machine code. All that is particular to Numba is in this folder."""

from numba.extending import register_jitable

from monmdp.compiler.cache import kernel
from monmdp.compiler.objects import Compiled

#: Marks a plain function that compiled methods may call. It stays callable from Python.
compilable = register_jitable(error_model="numpy")

__all__ = ["Compiled", "compilable", "kernel"]
