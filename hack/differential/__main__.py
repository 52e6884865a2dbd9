"""Tries seeds on a cluster of its own, and exits with 1 if any has a finding."""

import argparse
import pprint
import sys

from lab import Options, StandInCluster
from lab.furnishings import FURNISHED
from lab.script import run_script

from .trial import Trial, try_seeds


def seeds(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("seeds", type=seeds, nargs="+", help="such as 17, or 1-200")
    chosen = sorted({seed for each in parser.parse_args().seeds for seed in each})
    with StandInCluster(Options(**FURNISHED)) as cluster:

        def tell(trial: Trial) -> None:
            seed, verdict = trial.case.seed, trial.verdict
            lines = [
                *verdict.findings,
                *(f"{mode}: refused: {trial.attempts[mode].causes}" for mode in verdict.refused),
            ]
            print("".join(f"seed {seed}: {line}\n" for line in lines or ["alike"]), end="", flush=True)
            if verdict.findings:
                text = "\n\n".join([pprint.pformat(trial.case, width=120), *trial.evidence])
                (cluster.folder / f"seed-{seed}.txt").write_text(text)

        print(f"Logs are in {cluster.folder}", flush=True)
        trials = try_seeds(cluster, chosen, tell)
        failed = [trial.case.seed for trial in trials if trial.verdict.findings]
        refused = [trial for trial in trials if trial.verdict.refused]
        print(f"{len(trials)} seeds: {len(refused)} with a justified refusal, {len(failed)} with findings")
        cluster.keep = bool(failed)
    if failed:
        sys.exit(f"Failed: {' '.join(map(str, failed))}. Each one's draw and history are kept in {cluster.folder}")


if __name__ == "__main__":
    run_script(main)
