"""Runs the two storms and then the rollout on one cluster, and exits with 1 if any finds a fault."""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

from lab import Options, StandInCluster, Team
from lab.script import run_script

from . import CLUSTER
from .checker import Seen
from .key_storm import KeyStorm
from .rollout import roll_during_creations
from .storm import Outcome, Storm

_START = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - _START:5.0f} s  {text}", flush=True)


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{key}: {count}" for key, count in sorted(counts.items()))


def survives_storm(cluster: StandInCluster, seed: int, runs: int, order: str) -> bool:
    storm = Storm(Team(cluster), seed, say, order)
    return report(storm.run(runs), storm.recorder.history, cluster.folder / "history.jsonl")


def survives_key_storm(cluster: StandInCluster, seed: int, runs: int) -> bool:
    storm = KeyStorm(Team(cluster), seed, say)
    return report(
        storm.run(runs, keys=max(1, runs // 10)), storm.recorder.history, cluster.folder / "key-history.jsonl"
    )


def report(outcome: Outcome, history: list[Seen], saved: Path) -> bool:
    say(f"Faults    {tally(outcome.faults)}")
    say(f"Runs      {tally(outcome.endings)}")
    say(f"Judged    {tally(outcome.verdict.counts)}")
    say(f"Findings  {len(outcome.verdict.findings)}")
    for finding in outcome.verdict.findings:
        say(f"  {finding}")
    with saved.open("w") as file:
        file.writelines(json.dumps(vars(each)) + "\n" for each in history)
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
    parser.add_argument("--keyed-runs", type=int, default=300, help="0 skips the storm on concurrency keys")
    parser.add_argument("--creations", type=int, default=10_000, help="0 skips the rollout")
    parser.add_argument("--order", choices=["", "step", "fair", "oldest", "shortest"], default="fair")
    args = parser.parse_args()
    with StandInCluster(Options(**CLUSTER)) as cluster:
        say(f"Seed {args.seed}. Logs are in {cluster.folder}")
        storm_passed = not args.runs or survives_storm(cluster, args.seed, args.runs, args.order)
        keys_passed = not args.keyed_runs or survives_key_storm(cluster, args.seed, args.keyed_runs)
        rollout_passed = not args.creations or survives_rollout(cluster, args.creations)
        cluster.keep = not (storm_passed and keys_passed and rollout_passed)
    if cluster.keep:
        sys.exit(f"Failed. The logs and the history are kept in {cluster.folder}")


if __name__ == "__main__":
    run_script(main)
