"""Runs ordinary Python classes as machine code. All that is particular to Numba is in this folder."""

from monmdp.compiler.cache import compilable, kernel
from monmdp.compiler.objects import Compiled

__all__ = ["Compiled", "compilable", "kernel"]
