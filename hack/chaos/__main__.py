"""Runs the storm and then the rollout on one cluster, and exits with 1 if either finds a fault."""

import argparse
import json
import sys
import time
from collections import Counter

from lab import Options, StandInCluster, Team
from lab.script import run_script

from . import CLUSTER
from .rollout import roll_during_creations
from .storm import Storm

_START = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - _START:5.0f} s  {text}", flush=True)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{key}: {count}" for key, count in sorted(counts.items()))


def survives_storm(cluster: StandInCluster, seed: int, runs: int) -> bool:
    storm = Storm(Team(cluster), seed, say)
    outcome = storm.run(runs)
    say(f"Faults    {tally(outcome.faults)}")
    say(f"Runs      {tally(outcome.endings)}")
    say(f"Releases  {tally(outcome.verdict.counts)}")
    say(f"Findings  {len(outcome.verdict.findings)}")
    for finding in outcome.verdict.findings:
        say(f"  {finding}")
    with (cluster.folder / "history.jsonl").open("w") as file:
        file.writelines(json.dumps(vars(each)) + "\n" for each in storm.recorder.history)
    return not outcome.verdict.findings


def survives_rollout(cluster: StandInCluster, creations: int) -> bool:
    say(f"Rolling the replicas and rotating the CA during {creations} pod creations")
    rollout = roll_during_creations(Team(cluster), creations)
    say(f"Rollout   rounds: {rollout.rounds}, created: {rollout.created}, failed: {len(rollout.failures)}")
    for failure in dict.fromkeys(rollout.failures):
        say(f"  {failure}")
    return not rollout.failures


def main() -> None:
    parser = argparse.ArgumentParser(prog="chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=200, help="0 skips the storm")
    parser.add_argument("--creations", type=int, default=10_000, help="0 skips the rollout")
    args = parser.parse_args()
    with StandInCluster(Options(**CLUSTER)) as cluster:
        say(f"Seed {args.seed}. Logs are in {cluster.folder}")
        storm_passed = not args.runs or survives_storm(cluster, args.seed, args.runs)
        rollout_passed = not args.creations or survives_rollout(cluster, args.creations)
        cluster.keep = not (storm_passed and rollout_passed)
    if cluster.keep:
        sys.exit(f"Failed. The logs and the history are kept in {cluster.folder}")


if __name__ == "__main__":
    run_script(main)
