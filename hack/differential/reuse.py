"""Runs the same sweeps in two namespaces, of which one refuses seats, and compares the two.

Both go in lockstep. In each turn the same step is ended on both sides, and the steps that then start are noted.
docs/resilience.md has the method.
"""

import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random

from lab import Json, StandInCluster, Team, furnishings
from lab.history import CpuMeter, usage
from lab.objects import (
    NODE_ID,
    admitted,
    annotations,
    at_work,
    controller,
    ended,
    is_seat,
    manifest,
    name,
    nodes,
    released,
    running,
    terminating,
    uid,
    working,
)

from .case import STEP

# Gangway and the test see each change at slightly different times, so steps must last longer than a hand-over.
_TURN_OVER_HAND_OVER = 3


@dataclass(frozen=True)
class Sweeps:
    engine: str
    order: str
    # The CPUs of each flavor. Every step needs one.
    pools: tuple[int, ...]
    # The steps of each run. The first has filled the quota when the next is submitted.
    widths: tuple[int, ...]
    # What an urgent run preempts after the last turn.
    preempted: int
    # In each turn: which of the running steps ends, in the order of their starts.
    turns: tuple[int, ...]


def draw(seed: int) -> Sweeps:
    random = Random(seed)
    pools = random.choice([(4,), (5,), (2, 2), (3, 2)])
    widths = (random.randint(11, 13), *random.choice([(), (4,), (3, 3)]))
    turns = tuple(random.randrange(sum(pools)) for _ in range(sum(widths) - sum(pools) - 2))
    order = random.choice(["step", "fair", "oldest"])
    return Sweeps(("argo", "tekton")[seed % 2], order, pools, widths, random.randint(1, 2), turns)


def _run(engine: str, title: str, width: int, marks: Json | None = None) -> Json:
    metadata = {"annotations": {STEP: title, "lab/hold": "true"}}
    container, resources = {"image": "busybox", "command": ["true"]}, {"requests": {"cpu": "1"}}
    items = list(map(str, range(width)))
    if engine == "argo":
        main = {"name": "main", "steps": [[{"name": "work", "template": "work", "withItems": items}]]}
        work = {"name": "work", "metadata": metadata, "container": container | {"resources": resources}}
        spec: Json = {"entrypoint": "main", "templates": [main, work]}
        return manifest("argoproj.io/v1alpha1", "Workflow", title, metadata={"labels": marks or {}}, spec=spec)
    step = container | {"name": "main", "computeResources": resources}
    task = {"metadata": metadata, "params": [{"name": "item", "type": "string"}], "steps": [step]}
    tasks = [{"name": "work", "taskSpec": task, "matrix": {"params": [{"name": "item", "value": items}]}}]
    spec = {"pipelineSpec": {"tasks": tasks}}
    return manifest("tekton.dev/v1", "PipelineRun", title, metadata={"labels": marks or {}}, spec=spec)


class _Side:
    def __init__(self, cluster: StandInCluster, sweeps: Sweeps, has_seats: bool) -> None:
        self.team, self._sweeps, self.runs = Team(cluster), sweeps, list[Json]()
        self._meter = CpuMeter(cluster, self.team.namespace)
        if not has_seats:
            furnishings.refuse_seats(self.team)
        quotas = {f"pool{number}": {"cpu": cpus} for number, cpus in enumerate(sweeps.pools)}
        for pool in quotas:
            furnishings.pool(self.team, pool)
        queue = self.team.queue("main", flavors=quotas, preemption=True)
        self.team.patch(queue, {"metadata": {"annotations": {"gangway.dev/order": sweeps.order}}})

    def submit(self, title: str, width: int, marks: Json | None = None) -> None:
        self.runs.append(self.team.create(_run(self._sweeps.engine, title, width, marks)))
        self.team.wait_pods(width, run=self.runs[-1])

    def submit_urgent(self) -> None:
        marks = {"kueue.x-k8s.io/priority-class": self.team.priority("high", 100)}
        self.submit("urgent", self._sweeps.preempted, marks)

    def wait_full(self) -> None:
        """Every Workload that has quota has a step on it then."""

        def is_full() -> bool:
            steps = self.team.pods(where=working)
            return len(steps) == sum(self._sweeps.pools) == len(self.team.workloads(admitted))

        self.team.wait(is_full, "the quota to be in use")

    def wait_next_in_line(self) -> None:
        """The line chooses the next step ahead of time, and must do so from the same state on both sides."""

        def is_refused(workload: Json) -> bool:
            return "status" in workload and not admitted(workload) and "admission" not in workload["status"]

        self.team.wait(lambda: self.team.workloads(is_refused), "a Workload to stand by")

    def end_step(self, index: int) -> None:
        alive = set(map(uid, self.team.pods(where=running)))
        started = self._started()
        first = sorted(started[: sum(self._sweeps.pools)], key=_pool_of)
        in_order = [pod for pod in first + started[len(first) :] if uid(pod) in alive]
        self.team.finish(in_order[index])

    def starts(self) -> list[str]:
        """Of each step after the first wave: its run, how many of that run were ready before it, and its flavor."""
        started = self._started()
        waiting = {uid(pod): pod for pod in self.team.pods()}
        said = []
        for number, pod in enumerate(started):
            del waiting[uid(pod)]
            title = annotations(pod)[STEP]
            passed = sum(
                annotations(it)[STEP] == title and self._ready(it) < self._ready(pod) for it in waiting.values()
            )
            # The first to stand by was chosen while the engine was still making the others' pods.
            if (turn := number - sum(self._sweeps.pools)) >= 0:
                said.append(f"{title} on {_pool_of(pod)}" + (f", passing {passed}" if turn and passed else ""))
        return said

    def end_all(self) -> None:
        def are_over() -> bool:
            self.team.finish(self.team.pods(where=working))
            return all(ended(self.team.get(run)) for run in self.runs)

        self.team.wait(are_over, "the runs to end")

    def receipts(self) -> list[Json]:
        def receipt_of(run: Json) -> Json:
            found = self.team.wait(lambda: annotations(self.team.get(run)).get("gangway.dev/usage"), "a receipt")
            return dict(json.loads(found))

        return list(map(receipt_of, self.runs))

    def false_receipts(self) -> Iterator[str]:
        """The machine's load decides how long a side holds its quota, so each is compared with its own watch."""
        said = [receipt["held"]["cpu"] for receipt in self.receipts()]
        steps = {uid(pod) for pod in self.team.history.objects("pods") if annotations(pod)[STEP] == name(self.runs[0])}
        owners = steps | {uid(self.runs[0])}
        seen_of_first = sum(
            self._meter.by_workload[uid(workload)]
            for workload in self.team.history.objects("workloads")
            if any(owner["uid"] in owners for owner in workload["metadata"].get("ownerReferences", []))
        )
        for whose, held, seen in (("the first run", said[0], seen_of_first), ("all", sum(said), self._meter.seconds)):
            if not math.isclose(held, seen, rel_tol=0.05):
                yield f"the receipts of {whose} have {held:.0f} CPU-seconds, and the Workloads held {seen:.0f}"

    def overuse(self) -> Iterator[str]:
        for state in self.team.history.states():
            held = sum(usage(each) for each in state if each["kind"] == "Workload")
            used = sum(at_work(each) and not terminating(each) for each in state if each["kind"] == "Pod")
            if not used <= held <= sum(self._sweeps.pools):
                yield f"{used} steps ran on {held:g} CPUs"

    def _started(self) -> list[Json]:
        return self.team.history.order("pods", released)

    def _ready(self, pod: Json) -> str:
        """To the second, as its engine has it."""
        owner = self.team.cluster.watch(controller(pod)["kind"]).get(controller(pod)["uid"]) or {}
        if owner["kind"] == "TaskRun":
            return str(min(owner["status"]["startTime"], pod["metadata"]["creationTimestamp"]))
        return str(nodes(owner)[annotations(pod)[NODE_ID]]["startedAt"])


def _pool_of(pod: Json) -> str:
    return str(pod["spec"]["nodeSelector"][furnishings.POOL].rpartition("-")[2])


def compare(cluster: StandInCluster, sweeps: Sweeps) -> list[str]:
    """Returns the findings."""
    sides = [_Side(cluster, sweeps, has_seats) for has_seats in (True, False)]
    try:
        return list(_compare(sides, sweeps))
    finally:
        for side in sides:
            side.team.close()


def _wait_for_next_second(not_before: float = 0) -> None:
    """Kubernetes has times to the second, so things that are to have an order must lie in different ones."""
    time.sleep(math.floor(max(not_before, time.time())) + 1 - time.time())


def _compare(sides: list[_Side], sweeps: Sweeps) -> Iterator[str]:
    for number, width in enumerate(sweeps.widths):
        # One after the other, the first side would hold its quota for as long as the engine takes to make its pods.
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(_Side.submit, title=f"run{number}", width=width), sides))
        for side in sides:
            side.wait_full()
            side.wait_next_in_line()
        _wait_for_next_second()
    for index in sweeps.turns:
        began = time.time()
        for side in sides:
            side.end_step(index)
        for side in sides:
            side.wait_full()
            side.wait_next_in_line()
        _wait_for_next_second(began + (time.time() - began) * _TURN_OVER_HAND_OVER)
    with_seats, without = (side.starts() for side in sides)
    if with_seats != without:
        yield f"steps started as {with_seats}, and without seats as {without}"

    with ThreadPoolExecutor() as pool:
        list(pool.map(_Side.submit_urgent, sides))
    for side in sides:
        side.team.wait_pods(sweeps.preempted, running, side.runs[-1])
        side.wait_full()
    yield from _compare_ends(sides, sweeps)


def _compare_ends(sides: list[_Side], sweeps: Sweeps) -> Iterator[str]:
    with ThreadPoolExecutor() as pool:
        list(pool.map(_Side.end_all, sides))
    for side, has_seats in zip(sides, (True, False), strict=True):
        for run in side.runs:
            side.team.wait_phase(run)
        side.team.assert_clean()
        yield from set(side.overuse())
        if (requeues := sum(each["requeues"] for each in side.receipts())) != sweeps.preempted:
            yield f"{requeues} steps were preempted to make room for {sweeps.preempted}"
        if any(map(is_seat, side.team.history.objects("workloads"))) != has_seats:
            yield "no seat was made" if has_seats else "a seat was made where none is allowed"
        yield from side.false_receipts()
