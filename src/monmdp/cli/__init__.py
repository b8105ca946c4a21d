"""The command line: arguments in, tables and progress out.

Each command is a function in a module of its own, and imports what is heavy when it is called.
"""

from monmdp.cli.app import execute, main

__all__ = ["execute", "main"]
