"""Prints each job's figure beside its target. The exit status is 1 if a target is missed."""

import argparse
import importlib
import sys
import time

#: Modules of this package. Each has `measure()`, which yields `Figure`s.
SECTIONS = (
    "runs",
    "learning",
    "solver",
    "interfaces",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=f"any of: {', '.join(SECTIONS)}")
    sections = parser.parse_args().sections or SECTIONS
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()}; the sections are {', '.join(SECTIONS)}")
    missed = 0
    for section in sections:
        began = time.perf_counter()
        print(f"\n## {section}\n\n| Job | Measured | Target | Met |\n|---|---|---|---|", flush=True)
        for figure in importlib.import_module(f"benchmarks.{section}").measure():
            print(figure.row(), flush=True)
            missed += not figure.met
        print(f"{section} took {time.perf_counter() - began:.0f} s", file=sys.stderr)
    print(f"\nTargets missed: {missed}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
