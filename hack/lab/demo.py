"""`make demo`: six workflows that each need five workers together, on a quota of twelve, without and with Gangway."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from .choice import best_cluster
from .cluster import Cluster
from .objects import QUEUE, WORKFLOW, Json, controller, gates, labels, load, manifest, name, phase, running, uid
from .options import Options
from .script import run_script
from .team import Team
from .timeline import Sample, Timeline
from .tools import ROOT, LabError
from .waiting import PATIENCE

RUNS, WORKERS, QUOTA = 6, 5, 12
OPTIONS = Options(controllers=["argo"], config={}, replicas=0)
_TICK = 0.5
# How long a deadlock is left on show.
_STUCK_SAMPLES = 12
# A worker calls each of the five, itself included. It then works, and stays until all five have called it.
_WORKER = f"""
httpd -f -vv -p 8080 -h /etc 2>/tmp/calls &
for peer in `seq 0 {WORKERS - 1}`; do
  until wget -q -O /dev/null http://worker-$peer.{{{{workflow.name}}}}:8080/hostname; do sleep 0.5; done
done
sleep 3
until [ `grep -c response:200 /tmp/calls` -ge {WORKERS} ]; do sleep 0.2; done
"""

Samples = dict[str, list[Sample]]


@dataclass(frozen=True)
class Outcome:
    finished: int
    most_running: float


def workflow(with_gangway: bool) -> Json:
    """examples/gang.yaml, with workers that get nothing done until all of them run."""
    [run] = load(ROOT / "examples/gang.yaml")
    main, worker = run["spec"]["templates"]
    main["steps"][0][0]["arguments"] = {"parameters": [{"name": "index", "value": "{{item}}"}]}
    worker["inputs"] = {"parameters": [{"name": "index"}]}
    worker["podSpecPatch"] = '{"hostname": "worker-{{inputs.parameters.index}}", "subdomain": "{{workflow.name}}"}'
    worker["container"]["command"] = ["sh", "-c", _WORKER]
    # The same, for the stand-in kubelet.
    worker["metadata"]["annotations"] = {"lab/needs": str(WORKERS), "lab/seconds": "3"}
    if not with_gangway:
        # The way to use Kueue alone: a queue label on each pod.
        worker["metadata"]["labels"] = {QUEUE: labels(run)[QUEUE]}
    return run


def run_gangs(cluster: Cluster, with_gangway: bool, show: Callable[[Samples], None] = lambda _: None) -> Outcome:
    """Returns once all have finished, or no more can. With Gangway, it also checks that nothing is left behind."""
    team = Team(cluster, labels={"gangway.dev/enabled": "true" if with_gangway else None})
    team.create(ROOT / "examples/queues.yaml")
    names = [f"train-{number + 1}" for number in range(RUNS)]
    for each in names:
        headless = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {WORKFLOW: each}}
        team.create(manifest("v1", "Service", each, spec=headless))
    # Argo finds all six waiting, as if they had been submitted in the same instant.
    with cluster.without_argo():
        runs = [team.submit(workflow(with_gangway), name=each) for each in names]
    samples: Samples = {name(run): [] for run in runs}
    start, stuck = time.monotonic(), 0
    for tick in range(1, int(PATIENCE / _TICK)):
        cluster.check()
        latest = [_sample(cluster, run) for run in runs]
        for run, sample in zip(runs, latest, strict=True):
            samples[name(run)].append(sample)
        show(samples)
        stuck = stuck + 1 if _is_deadlock(latest) else 0
        if all(each.finished for each in latest) or stuck == _STUCK_SAMPLES:
            break
        time.sleep(max(0, start + tick * _TICK - time.monotonic()))
    outcome = Outcome(sum(each.finished for each in latest), team.history.peak("pods", running))
    if with_gangway and outcome.finished == RUNS:
        team.assert_clean()
    for run in runs:
        team.delete(run)
    team.wait_pods(0)
    team.close()
    return outcome


def _sample(cluster: Cluster, run: Json) -> Sample:
    pods = [pod for pod in cluster.watch("pods").objects() if controller(pod).get("uid") == uid(run)]
    finished = phase(cluster.watch("workflows").get(uid(run)) or run) == "Succeeded"
    return Sample(sum(bool(gates(pod)) for pod in pods), sum(map(running, pods)), finished)


def _is_deadlock(latest: list[Sample]) -> bool:
    """The quota is full of workers that wait for others."""
    return sum(each.running for each in latest if each.waiting) == QUOTA


def _show(cluster: Cluster, with_gangway: bool, timeline: Timeline) -> Outcome:
    lines: list[str] = []

    def redraw(samples: Samples) -> None:
        back = f"\x1b[{len(lines)}F" if lines else ""
        lines[:] = timeline.draw(samples)
        if sys.stdout.isatty():
            print(back + "".join(f"{line}\x1b[K\n" for line in lines), end="", flush=True)

    outcome = run_gangs(cluster, with_gangway, redraw)
    if not sys.stdout.isatty():
        print("\n".join(lines))
    deadlock = " The others hold the whole quota, and wait for each other for ever." if not with_gangway else ""
    print(
        f"  {outcome.finished} of {RUNS} finished, with at most {outcome.most_running:g} pods running."
        + (deadlock if outcome.finished < RUNS else "")
    )
    return outcome


def main() -> int:
    timeline = Timeline(_TICK, width=48, colour=sys.stdout.isatty() and "NO_COLOR" not in os.environ)
    chosen = best_cluster(OPTIONS)
    print("Starting Kubernetes, Kueue and Argo Workflows...", flush=True)
    with chosen as cluster:
        print(f"\n{RUNS} copies of examples/gang.yaml each need {WORKERS} workers together. The quota is {QUOTA}.")
        print(f"  {timeline.legend()}\n\nKueue alone, which admits pod by pod:", flush=True)
        _show(cluster, False, timeline)
        print("\nInstalling Gangway from its chart...", flush=True)
        cluster.gangway.install()
        print('\nWith Gangway, and the label gangway.dev/gang: "true":', flush=True)
        if _show(cluster, True, timeline).finished < RUNS:
            raise LabError(f"not every run finished; the logs are in {cluster.folder}")
    return 0


if __name__ == "__main__":
    run_script(main)
