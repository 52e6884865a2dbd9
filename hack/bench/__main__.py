"""Runs the parts that are named, or all, and prints each figure beside its target. Exits with 1 if one is missed."""

import argparse
import os
import time
from collections.abc import Callable, Iterator

from lab.script import run_script

from . import caches, gains, growth, release, reviews, writes
from .meter import machine
from .row import Row

# Each takes the factor by which its sizes are scaled.
PARTS: dict[str, Callable[[float], Iterator[Row]]] = {
    "reviews": reviews.measure,
    "release": release.measure,
    "writes": writes.measure,
    "caches": caches.measure,
    "growth": growth.measure,
    "gains": gains.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="shrinks the sizes, to try a part out")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print(machine())
    missed = 0
    for part in arguments.parts or PARTS:
        print(f"\n{part} (load average {os.getloadavg()[0]:.1f})", flush=True)
        started = time.monotonic()
        for row in PARTS[part](arguments.scale):
            print(f"  {row}", flush=True)
            missed += not row.holds
        print(f"  took {time.monotonic() - started:.0f} s")
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    run_script(main)
