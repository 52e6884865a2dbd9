"""Judges the history of a namespace's runs and pods, and of its keys' Leases, against what concurrency keys promise.

It is a pure function. The annotations below, which mean nothing to Gangway, tell what a run should wait for.
"""

import json
from collections import defaultdict
from collections.abc import Iterable

from lab.objects import Json, annotations, dig, ended, gates, labels, name, released, uid, version

from .checker import Finding, Seen, Verdict, leftovers

# On runs. A key whose name begins with "run" is the whole run's, and any other is one step's.
KEY, LIMIT, ON_CONFLICT = "chaos/key", "chaos/limit", "chaos/on-conflict"
# On the pods that need the key.
KEYED = "chaos/keyed"
# A step asks for its key with its pod, and no watch is instant. One that has waited this long must not be passed.
ARRIVAL_SECONDS = 2.0

_RUN_LABELS = ("workflows.argoproj.io/workflow", "tekton.dev/pipelineRun")


def check_keys(history: Iterable[Seen]) -> Verdict:
    judge = _Judge()
    for each in sorted(history, key=lambda each: version(each.object)):
        judge.see(each)
    return judge.finish()


class _Judge:
    def __init__(self) -> None:
        self._verdict = Verdict()
        # By name: the runs as they were created, and in which place.
        self._runs: dict[str, Json] = {}
        self._places: dict[str, int] = {}
        self._present: dict[str, Json] = {}
        # By key: the runs in the order in which they were granted it, and in which they started under it.
        self._granted: dict[str, list[str]] = defaultdict(list)
        self._started: dict[str, list[str]] = defaultdict(list)
        # By run: when its step arrived at its key, and when it was granted that.
        self._arrived_at: dict[str, float] = {}
        self._granted_at: dict[str, float] = {}
        self._stopped: set[str] = set()

    def see(self, change: Seen) -> None:
        obj = change.object
        self._present[uid(obj)] = obj
        if change.type == "DELETED":
            del self._present[uid(obj)]
        elif obj["kind"] == "Lease":
            self._see_lease(obj, change.seconds)
        elif obj["kind"] == "Pod" and KEYED in annotations(obj):
            self._see_pod(obj, change.seconds)
        elif obj["kind"] in ("Workflow", "PipelineRun"):
            self._see_run(obj)

    def finish(self) -> Verdict:
        for granted in self._granted.values():
            self._check_order(granted, "was granted the key")
        for started in self._started.values():
            # Two that hold a key together start in any order.
            if self._limit(started[0]) == 1:
                self._check_order(started, "started")
        self._verdict.findings += leftovers(self._present.values())
        for obj in self._present.values():
            marks = {"gangway.dev/held", "gangway.dev/newcomer"} & {*annotations(obj), *labels(obj)}
            if obj["kind"] == "Lease" or (marks and obj["kind"] in ("Workflow", "PipelineRun")):
                self._find("leak", name(obj), ", ".join(marks) or "its Lease is left")
        return self._verdict

    def _find(self, kind: str, subject: str, detail: str) -> None:
        self._verdict.findings.append(Finding(kind, subject, detail))

    def _note(self, run: str, key: str) -> str:
        return annotations(self._runs[run])[key]

    def _limit(self, run: str) -> int:
        return int(self._note(run, LIMIT))

    def _see_run(self, run: Json) -> None:
        self._runs.setdefault(name(run), run)
        self._places.setdefault(name(run), len(self._places))
        is_stopped = dig(run, "spec", "shutdown") or dig(run, "spec", "status") == "CancelledRunFinally"
        if is_stopped and name(run) not in self._stopped:
            self._stopped.add(name(run))
            self._verdict.counts[f"ended under {self._note(name(run), ON_CONFLICT)}"] += 1
            if self._note(name(run), ON_CONFLICT) == "queue":
                self._find("wrongly ended", name(run), "it says `queue`")

    def _see_lease(self, lease: Json, seconds: float) -> None:
        holders = [each["name"] for each in json.loads(annotations(lease)["gangway.dev/holders"])["holders"]]
        for run in holders:
            if run not in self._granted_at:
                self._granted_at[run] = seconds
                self._granted[self._note(run, KEY)].append(run)
                self._verdict.counts["grants"] += 1
        if holders and len(holders) > self._limit(holders[0]):
            self._find("too many holders", name(lease), ", ".join(holders))

    def _see_pod(self, pod: Json, seconds: float) -> None:
        run = _run_of(pod)
        key = self._note(run, KEY)
        self._arrived_at.setdefault(run, seconds)
        if gates(pod) or ended(pod):
            return
        if run not in self._started[key]:
            self._started[key].append(run)
            if run not in self._granted_at:
                self._find("early start", name(pod), "its run was never granted the key")
        pods = (each for each in self._present.values() if each["kind"] == "Pod" and KEYED in annotations(each))
        at_work = {_run_of(each) for each in pods if released(each) and self._note(_run_of(each), KEY) == key}
        if len(at_work) > self._limit(run):
            self._find("too many holders", key, ", ".join(sorted(at_work)))

    def _check_order(self, runs: list[str], deed: str) -> None:
        for index, run in enumerate(runs):
            for newer in (each for each in runs[:index] if self._places[each] > self._places[run]):
                had_arrived = self._arrived_at.get(run, float("inf")) + ARRIVAL_SECONDS < self._granted_at.get(newer, 0)
                if self._note(run, ON_CONFLICT) in ("replace", "cancel"):
                    self._find("older after newer", run, f"{deed} after {newer}")
                elif had_arrived or self._note(run, KEY).startswith("run"):
                    self._find("out of turn", run, f"{deed} after {newer}")


def _run_of(pod: Json) -> str:
    return next(labels(pod)[each] for each in _RUN_LABELS if each in labels(pod))
