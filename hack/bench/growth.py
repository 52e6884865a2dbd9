"""A wide fan-out and a long line for slots, from start to end, beside a tenth of each. On the fake API server.

This file plays Argo, Kueue and the kubelet. It calls no hook when Kueue removes a gate, so the loop has that work too.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

from lab import Json
from lab.objects import annotations, gates, labels, merged, name

from . import samples
from .meter import cpu_seconds, settle
from .patches import strategic_merge
from .replay import NAMESPACE, Replay, paced, replay
from .row import Row

_WIDTH, _RUNS = 5000, 1000
_PODS_A_SECOND, _RUNS_A_SECOND = 1000, 200
# Argo writes the whole status each time. This many times in each phase, so that the input itself grows linearly.
_STATUS_WRITES = 5
_QUIET_SECONDS = 20
# For ten times the size. Quadratic growth would be 100.
_MOST_GROWTH = 20
_KUEUE_LIFTS = {"metadata": {}, "spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}


def measure(scale: float) -> Iterator[Row]:
    width, runs = max(50, round(_WIDTH * scale)), max(10, round(_RUNS * scale))
    yield from _compare(f"a gang of {width:,}, enqueued late", partial(_fan_out, gang=True), width)
    yield from _compare(f"a fan-out of {width:,} single steps", partial(_fan_out, gang=False), width)
    yield from _compare(f"{runs:,} runs that queue for slots", _pass_through_slots, runs)
    with replay() as lab:
        lab.start()
        waiting = [*_line_up(lab, runs).values()]
        _wait_for_each(
            lab, "workflows", waiting, lambda run: "gangway.dev/line" in annotations(run), "told its position"
        )
        settle(lab.gangway, window=3)
        before = lab.requests("GET") + lab.writes()
        time.sleep(_QUIET_SECONDS * scale)
        traffic = lab.requests("GET") + lab.writes() - before
    yield Row(f"Requests in {_QUIET_SECONDS * scale:g} s while they all wait", traffic, at_most=0)


def _compare(what: str, play: Callable[[Replay, int], None], size: int) -> Iterator[Row]:
    def cost(count: int) -> tuple[float, int]:
        with replay() as lab:
            lab.start()
            before = cpu_seconds(lab.gangway)
            play(lab, count)
            settle(lab.gangway, window=1)
            return cpu_seconds(lab.gangway) - before, lab.writes()

    (small_cpu, small_writes), (cpu, writes) = cost(size // 10), cost(size)
    yield Row(f"CPU for {what}", cpu, "s", "a tenth", small_cpu, at_most=_MOST_GROWTH)
    yield Row(f"Writes for {what}", writes, "", "a tenth", small_writes, at_most=_MOST_GROWTH)


def _wait_for_each(lab: Replay, plural: str, keys: list[str], test: Callable[[Json], object], what: str) -> None:
    def passes(key: str) -> object:
        return test(lab.store.get(plural, key))

    for key in keys:
        lab.wait(partial(passes, key), f"{key} to be {what}")


def _fan_out(lab: Replay, width: int, gang: bool) -> None:
    store = lab.store
    run = samples.stored(samples.workflow("wide", width, samples.GANG if gang else {}), NAMESPACE)
    run = samples.enqueued_late(run) if gang else run
    store.put("workflows", run)
    settle(lab.gangway, window=0.1)
    pods = [samples.identity(run, index)["name"] for index in range(width)]
    phases: list[str] = []

    def each_pod(phase: str) -> Iterator[int]:
        for index in paced(range(width), _PODS_A_SECOND):
            yield index
            phases[index : index + 1] = [phase]
            if (width - 1 - index) % (width // _STATUS_WRITES) == 0:
                status = samples.under_way(run, phases)["status"]
                store.change("workflows", name(run), {"status": status}, dict.__or__)

    for index in each_pod("Pending"):
        store.put("pods", samples.stored(lab.hook.admit(samples.pod(run, index)), NAMESPACE))
    _wait_for_each(lab, "pods", pods, lambda pod: "kueue.x-k8s.io/managed" in labels(pod), "enqueued")
    for group in paced([pods] if gang else [[each] for each in pods], _PODS_A_SECOND):
        workload = samples.workload([store.get("pods", each) for each in group])
        store.put("workloads", merged(workload, samples.verdict(admitted=True)))
        for pod in paced(group, _PODS_A_SECOND):
            store.change("pods", pod, _KUEUE_LIFTS, strategic_merge)
    _wait_for_each(lab, "pods", pods, lambda pod: not gates(pod), "ungated")
    for index in each_pod("Succeeded"):
        read = {"finalizers": None, "labels": {"workflows.argoproj.io/completed": "true"}}
        store.change("pods", pods[index], {"metadata": read, "status": {"phase": "Succeeded"}})
    for key in list(store.objects["workloads"]):
        store.delete("workloads", key)
    store.change("workflows", name(run), {"status": {"phase": "Succeeded"}})


def _line_up(lab: Replay, count: int) -> dict[str, str]:
    """Returns each run's name, by the name of the Workload that waits for its slot."""
    store = lab.store
    for number in paced(range(count), _RUNS_A_SECOND):
        run = merged(samples.workflow(f"run-{number}", 1, {}), {"metadata": {"labels": {"gangway.dev/admit": "run"}}})
        store.put("workflows", lab.hook.admit(samples.stored(run, NAMESPACE)) | {"status": {"phase": "Running"}})
    lab.wait(lambda: len(store.objects["workloads"]) == count, "a Workload for each run")
    runs = {}
    for slot in paced(list(store.objects["workloads"]), _RUNS_A_SECOND):
        store.change("workloads", slot, samples.verdict(admitted=False))
        runs[slot] = store.get("workloads", slot)["metadata"]["ownerReferences"][0]["name"]
    _wait_for_each(lab, "workflows", [*runs.values()], lambda run: "gangway.dev/waiting" in annotations(run), "waiting")
    return runs


def _pass_through_slots(lab: Replay, count: int) -> None:
    for slot, run in _line_up(lab, count).items():
        lab.store.change("workloads", slot, samples.verdict(admitted=True))
        _wait_for_each(lab, "workflows", [run], lambda each: not each["spec"].get("suspend"), "resumed")
        lab.store.change("workflows", run, {"status": {"phase": "Succeeded"}})
    lab.wait(lambda: not lab.store.objects["workloads"], "every slot to be given back")
