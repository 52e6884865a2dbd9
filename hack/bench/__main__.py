"""Runs the parts that are named, or all, and prints each figure beside its target. Exits with 1 if one is missed."""

import argparse
import os
import time
from collections.abc import Callable, Iterator

from lab import LabError
from lab.script import run_script

from . import (
    caches,
    commands,
    crowds,
    first_gang,
    growth,
    isolation,
    line_events,
    line_replayed,
    line_simulated,
    regression,
    release,
    reviews,
    size,
    steps,
    sweeps,
    writes,
)
from .meter import machine
from .row import Row

# Each takes the factor by which its sizes are scaled.
PARTS: dict[str, Callable[[float], Iterator[Row]]] = {
    "first-gang": first_gang.measure,
    "reviews": reviews.measure,
    "release": release.measure,
    "steps": steps.measure,
    "sweep": sweeps.measure,
    "sweep-large": sweeps.measure_large,
    "sweep-borrowing": sweeps.measure_borrowing,
    "sweep-matrix": sweeps.measure_matrix,
    "sweep-shared": sweeps.measure_shared,
    "sweep-dags": sweeps.measure_dags,
    "sweep-newcomers": sweeps.measure_newcomers,
    "writes": writes.measure,
    "caches": caches.measure,
    "crowds": crowds.measure,
    "growth": growth.measure,
    "size": size.measure,
    "isolation": isolation.measure,
    "regression": regression.measure,
    "line-simulated": line_simulated.measure,
    "line-replayed": line_replayed.measure,
    "line-events": line_events.measure,
    "commands": commands.measure,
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
        try:
            for row in PARTS[part](arguments.scale):
                print(f"  {row}", flush=True)
                missed += not row.holds
        # The other parts take hours, and their figures are still worth having.
        except (LabError, TimeoutError) as error:
            print(f"  FAILED: {error}")
            missed += 1
        print(f"  took {time.monotonic() - started:.0f} s", flush=True)
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    run_script(main)
