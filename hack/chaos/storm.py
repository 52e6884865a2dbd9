"""Submits a seeded mix of runs, breaks things meanwhile, and has the checker judge what happened."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from lab import ApiError, Json, StandInCluster, StandInTeam, Team
from lab.api import UNREACHABLE
from lab.furnishings import HOST, POOL
from lab.objects import QUEUE, annotations, gates, labels, merged, name, phase, running, terminating, uid
from lab.sandbox import Process

from . import mix
from .checker import Finding, Verdict, leftovers
from .furnish import DEFAULT_PRIORITY, POOLS, QUEUES, WHOLE_POOL, furnish
from .recorder import Recorder

# Runs under way at once. Together they want about twice the quota.
_AT_ONCE = 14
# How often each fault strikes in a hundred runs. Each strikes at least once.
RATES = {
    "kill the leader": 3,
    "restart Kueue": 1.5,
    "restart the API server": 1,
    "preempt": 4,
    "delete a waiting pod": 10,
    "delete a running pod": 10,
    "delete a run": 6,
    "drain a node": 4,
    "lose a node": 2,
    "have a kubelet evict a pod": 6,
    "have a kubelet reject a pod": 6,
    "stop a running run": 4,
    "terminate a running run": 4,
    "change a waiting run's queue": 6,
    "change a waiting run's priority": 6,
}


@dataclass
class Outcome:
    verdict: Verdict
    faults: Counter[str] = field(default_factory=Counter)
    # Runs by their last phase, or "Deleted".
    endings: Counter[str] = field(default_factory=Counter)


class Storm:
    def __init__(self, team: StandInTeam, seed: int, say: Callable[[str], None] = print, order: str = "") -> None:
        """With an `order`, the queues get that, and a starvation limit that is short enough to be reached."""
        self._team, self._cluster, self._say = team, team.cluster, say
        self._seed = seed
        # Victims depend on timing. Their own generator keeps that from changing the runs and the order of faults.
        self._victims = Random(seed)
        self._urgent = itertools.count(1)
        furnish(team)
        for queue in QUEUES if order else ():
            terms = {"gangway.dev/order": order, "gangway.dev/starvation-limit": "10s"}
            team.patch(team.get("clusterqueues", team.scoped(queue)), {"metadata": {"annotations": terms}})
        self._priority = team.priority("urgent", DEFAULT_PRIORITY + 100)
        self._other_priorities = [
            team.priority("low", DEFAULT_PRIORITY - 1),
            team.priority("high", DEFAULT_PRIORITY + 1),
        ]
        self._outsider = Team(team.cluster, labels={"gangway.dev/enabled": None})
        self._node_names = (f"node-{number}" for number in itertools.count(1))
        for pool in POOLS:
            self._add_node(like=team.get("nodes", team.scoped(pool)))
        self.recorder = Recorder(team)

    def run(self, count: int) -> Outcome:
        random = Random(self._seed)
        faults = [fault for fault, rate in RATES.items() for _ in range(max(1, round(rate * count / 100)))]
        # None comes before there is a queue of runs to hurt.
        schedule = [(random.randint(min(count, _AT_ONCE) // 2, count), fault) for fault in faults]
        struck: Counter[str] = Counter()
        stall = []
        runs = map(mix.tolerant, mix.runs(random))
        try:
            for number in range(1, count + 1):
                self._team.wait(lambda: len(self.recorder.unfinished()) < _AT_ONCE, "a run to end")
                submit(self._team, next(runs))
                for fault in (fault for at, fault in schedule if at == number):
                    # Every run may have ended while an earlier fault was being dealt.
                    while not (victim := self._strike(fault)):
                        submit(self._team, next(runs))
                    struck[fault] += 1
                    self._say(f"after run {number} of {count}: {fault}: {victim}")
            self._settle()
        except TimeoutError as error:
            stall.append(Finding("stuck run", "the cluster", str(error)))
        verdict = self.recorder.verdict()
        verdict.findings += stall
        verdict.findings += [Finding("leak", "quota", each) for each in self._team.leaks() if "ClusterQueue" in each]
        return Outcome(verdict, struck, self._endings())

    def _settle(self) -> None:
        self.recorder.wait_for_runs_to_end()
        self._team.wait(lambda: not leftovers(self.recorder.present()) and not self._team.leaks(), "the clean-up")

    def _endings(self) -> Counter[str]:
        runs = [each for each in self.recorder.history if each.object["kind"] in ("Workflow", "PipelineRun")]
        last = {uid(each.object): "Deleted" if each.type == "DELETED" else phase(each.object) for each in runs}
        return Counter(last.values())

    def _strike(self, fault: str) -> str:
        """Returns the name of what it struck."""
        if fault == "kill the leader":
            return crash(self._team.wait(lambda: leader_of(self._cluster), "a leader"))
        if fault == "restart Kueue":
            return crash(self._cluster["kueue"])
        if fault == "restart the API server":
            return f"{crash(self._cluster['apiserver'])} and {self._restart_argo()}"
        if fault == "preempt":
            self._await(lambda: self._pods(running))
            # It takes the whole quota, and so preempts all that runs in its queue.
            urgent = mix.urgent(self._priority, len(POOLS), WHOLE_POOL)
            run = merged(urgent, {"metadata": {"name": f"urgent-{next(self._urgent)}"}})
            submit(self._team, run)
            return name(run)
        if fault in ("drain a node", "lose a node"):
            return self._take_node(lost=fault == "lose a node")
        if fault in ("have a kubelet evict a pod", "have a kubelet reject a pod"):
            return self._have_kubelet_act(evicts="evict" in fault)
        if fault in ("stop a running run", "terminate a running run"):
            return self._stop_run(at_once="terminate" in fault)
        if fault == "change a waiting run's queue":
            return self._relabel(QUEUE, QUEUES[1])
        if fault == "change a waiting run's priority":
            return self._relabel("kueue.x-k8s.io/priority-class", self._victims.choice(self._other_priorities))
        if fault == "delete a run":
            return self._delete(self.recorder.unfinished)
        return self._delete(lambda: self._pods(gates if fault == "delete a waiting pod" else running))

    def _add_node(self, like: Json) -> None:
        own = merged(labels(like), {HOST: None})
        self._team.node(next(self._node_names), like["status"]["capacity"], own, like["spec"]["taints"])

    def _relabel(self, key: str, value: str) -> str:
        victim = self._choose(self._waiting_runs)
        return self._patch(victim, {"metadata": {"labels": {key: value}}}) if victim else ""

    def _stop_run(self, at_once: bool) -> str:
        victim = self._choose(self._running_runs)
        if not victim:
            return ""
        if victim["kind"] == "Workflow":
            return self._patch(victim, {"spec": {"shutdown": "Terminate" if at_once else "Stop"}})
        return self._patch(victim, {"spec": {"status": "Cancelled" if at_once else "CancelledRunFinally"}})

    def _have_kubelet_act(self, evicts: bool) -> str:
        victim = self._choose(lambda: self._pods(running))
        if not victim:
            return ""
        if evicts:
            self._team.evict_on_node(victim)
            return name(victim)
        self._cluster.kubelet.reject_next(victim["spec"]["nodeName"])
        return f"the next on {victim['spec']['nodeName']}"

    def _patch(self, victim: Json, patch: Json) -> str:
        try:
            self._team.patch(victim, patch)
        except ApiError as error:
            # An earlier fault may have deleted it, and Tekton refuses a change to a run that has just ended.
            if error.status != 404 and "is complete" not in error.message:
                raise
            return ""
        return name(victim)

    def _waiting_runs(self) -> list[Json]:
        """Those that are held, or have a gated pod."""
        gated = self._runs_of(gates)
        return [
            run for run in self.recorder.unfinished() if name(run) in gated or "gangway.dev/held" in annotations(run)
        ]

    def _running_runs(self) -> list[Json]:
        at_work = self._runs_of(running)
        return [run for run in self.recorder.unfinished() if name(run) in at_work]

    def _runs_of(self, where: Callable[[Json], object]) -> set[str | None]:
        marks = ("workflows.argoproj.io/workflow", "tekton.dev/pipelineRun")
        return {labels(pod).get(mark) for pod in self._pods(where) for mark in marks}

    def _take_node(self, lost: bool) -> str:
        """Another takes its place."""
        busy = sorted({pod["spec"]["nodeName"] for pod in self._await(lambda: self._pods(self._runs_in_a_pool))})
        if not busy:
            return ""
        node = self._team.get("nodes", self._victims.choice(busy))
        self._team.patch(node, {"spec": {"unschedulable": True}})
        self._add_node(like=node)
        if lost:
            self._cluster.kubelet.silence(name(node))
            # Kubernetes fails and deletes its pods about a minute later.
            self._team.delete(node)
        else:
            for pod in self._pods(lambda each: each["spec"].get("nodeName") == name(node)):
                self._evict(pod)
        return name(node)

    def _runs_in_a_pool(self, pod: Json) -> bool:
        """A step that starts a run has no flavor, so it may be on the big node, which later tests need."""
        node = self._team.find("nodes", pod["spec"]["nodeName"]) if running(pod) else None
        return node is not None and POOL in labels(node)

    def _evict(self, pod: Json) -> None:
        try:
            self._team.evict(pod)
        except ApiError as error:
            if error.status != 404:
                raise

    def _restart_argo(self) -> str:
        """Argo does not go back to a workflow whose write failed until its next resync, in twenty minutes."""
        crash(self._cluster["argo"])
        # It misses a pod that is deleted between its list and its watch. A run that ends shows that the watch is up.
        self._outsider.wait_phase(self._outsider.submit(mix.probe()))
        return "argo"

    def _pods(self, where: Callable[[Json], object]) -> list[Json]:
        return [pod for pod in self.recorder.present("pods") if where(pod) and not terminating(pod)]

    def _await(self, candidates: Callable[[], list[Json]]) -> list[Json]:
        """Empty if every run ends before there is one."""
        return self._team.wait(
            lambda: [found] if (found := candidates()) or not self.recorder.unfinished() else None, "a victim"
        )[0]

    def _choose(self, candidates: Callable[[], list[Json]]) -> Json | None:
        found = self._await(candidates)
        return self._victims.choice(sorted(found, key=name)) if found else None

    def _delete(self, candidates: Callable[[], list[Json]]) -> str:
        victim = self._choose(candidates)
        if not victim:
            return ""
        self._team.delete(victim)
        return name(victim)


def submit(team: StandInTeam, run: Json) -> None:
    def is_created() -> bool:
        try:
            team.create(run)
        except ApiError as error:
            # A call that a fault cut short may have had its effect.
            if error.status != 409 and error.status < 500:
                raise
            return error.status == 409
        except UNREACHABLE:
            return False
        return True

    team.wait(is_created, f"{name(run)} to be accepted")


def leader_of(cluster: StandInCluster) -> Process | None:
    gangway = cluster.gangway
    return next((each for at, each in enumerate(gangway.replicas) if gangway.metric("gangway_leader", at)), None)


def crash(process: Process) -> str:
    process.kill()
    process.start()
    return process.name
