"""The same pods on the stand-in kubelet and on a real one go through the same states.

A real kubelet merges writes that come close together, so it may leave a state out. It may not report one that the
stand-in lacks, or in another order. Each case also names the states that both must show.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

import flows
import pipelines
from disruptions import wait_seen_running
from lab import Options, Team
from lab.behaviour import command
from lab.objects import condition, dig, ended, holds, manifest, merged, name, phase, terminating, uid
from lab.real.cluster import RealCluster

pytestmark = pytest.mark.real_kubelet

# Gangway is left out, so that only the kubelet writes.
NOT_OPTED_IN = {"gangway.dev/enabled": None}
STARTING = (None, "ContainerCreating", "PodInitializing")


def state(pod):
    """Such as "Running Ready main=running". Argo's `wait` container is left out, which ends a moment after `main`."""

    def of_container(container):
        found = next(
            (x["state"] for x in dig(pod, "status", "containerStatuses", default=[]) if x["name"] == container), {}
        )
        if "terminated" in found:
            return found["terminated"]["exitCode"]
        reason = dig(found, "waiting", "reason")
        return "running" if "running" in found else "starting" if reason in STARTING else reason

    marks = [kind for kind in ("Ready", "DisruptionTarget") if holds(pod, kind)] + ["deleted"] * terminating(pod)
    # Gangway goes by this to tell a kill from an exit, until the phase has ended.
    if phase(pod) == "Running" and condition(pod, "PodReadyToStartContainers").get("status") == "False":
        marks += ["sandbox-gone"] * (not terminating(pod))
    containers = [each["name"] for each in pod["spec"]["containers"] if each["name"] != "wait"]
    return " ".join([pod["status"]["phase"], *marks, *(f"{each}={of_container(each)}" for each in containers)])


def plain_pod(settings, containers=("main",), grace=30, **main):
    marks = {f"lab/{key}": str(value) for key, value in settings.items()}
    specs = [{"name": each, "image": "busybox", "command": command(marks, each)} for each in containers]
    spec = {"containers": [*specs[:-1], specs[-1] | main], "restartPolicy": "Never"}
    spec["terminationGracePeriodSeconds"] = grace
    return manifest("v1", "Pod", "case", metadata={"annotations": marks}, spec=spec)


@dataclass
class Case:
    manifest: dict
    milestones: list
    # The verb of Team to apply to the pod, or of `argo` to its run, once it has reached the first milestone.
    # "wait" ends the case there.
    then: str = ""
    arguments: list = field(default_factory=list)


HELD = {"hold": "true"}
SAVES = HELD | {"on-term": 0}
SAVER = flows.workflow(flows.pod("work", cpu=0, hold=True, on_term=0))
ALL_GPUS = {"limits": {"nvidia.com/gpu": 8}}
# A pod that has waited in a queue meets its run's deadline before its own.
RUNS_DEADLINE = {"spec": {"activeDeadlineSeconds": 20, "podSpecPatch": "activeDeadlineSeconds: 600"}}
RUNS = "Running Ready main=running"
STOPPING = "Running Ready deleted main=running"
CASES = {
    "a success": Case(plain_pod(HELD), [RUNS, "Succeeded main=0"], "finish"),
    "a failure": Case(plain_pod(HELD), [RUNS, "Failed main=3"], "finish", [3]),
    "a sidecar ends with 143 beside a success": Case(
        flows.workflow(flows.pod("work", cpu=0, seconds=3, fields=flows.sidecar())),
        ["Failed main=0 helper=143"],
    ),
    "143 on SIGTERM": Case(plain_pod(HELD), [RUNS, STOPPING, "Failed deleted main=143"], "delete"),
    "0 on SIGTERM": Case(plain_pod(SAVES), [RUNS, STOPPING, "Succeeded deleted main=0"], "delete"),
    "a slow stop": Case(plain_pod(HELD | {"grace": 3, "on-term": 7}), [RUNS, "Failed deleted main=7"], "delete"),
    "a stop that is too slow": Case(
        plain_pod(HELD | {"grace": 600}, grace=3), [RUNS, STOPPING, "Failed deleted main=137"], "delete"
    ),
    "not Ready once one container has exited": Case(
        plain_pod({"seconds.short": 3, "hold.main": "true"}, ["short", "main"]),
        ["Running short=0 main=running", "Succeeded short=0 main=0"],
        "finish",
    ),
    "not Ready after a task's first step": Case(
        pipelines.pipeline_run(
            pipelines.task("work", {"lab/seconds.step-a": "3", "lab/hold.step-b": "true"}, steps=["a", "b"])
        ),
        ["Running step-a=0 step-b=running", "Succeeded step-a=0 step-b=0"],
        "finish",
    ),
    "an image that is missing": Case(
        plain_pod({}, image="missing", imagePullPolicy="Never"),
        ["Pending main=ErrImageNeverPull", "Failed deleted main=137"],
        "delete",
    ),
    "an image that is missing beside one that is not": Case(
        plain_pod(HELD, ["other", "main"], image="missing", imagePullPolicy="Never"),
        ["Pending other=running main=ErrImageNeverPull"],
        "wait",
    ),
    "a Secret that is missing": Case(
        plain_pod({}, envFrom=[{"secretRef": {"name": "absent"}}]),
        ["Pending main=CreateContainerConfigError", "Failed deleted main=137"],
        "delete",
    ),
    "a program that is missing": Case(plain_pod({}, command=["missing"]), ["Failed main=128"]),
    "a deadline": Case(plain_pod(HELD), [RUNS, "Failed main=143"], "patch", [{"spec": {"activeDeadlineSeconds": 1}}]),
    "the Eviction API": Case(
        plain_pod(HELD),
        [RUNS, "Running Ready DisruptionTarget deleted main=running", "Failed DisruptionTarget deleted main=143"],
        "evict",
    ),
    "the kubelet's own eviction": Case(
        plain_pod(HELD, resources=ALL_GPUS), [RUNS, "Failed DisruptionTarget main=143"], "evict_on_node"
    ),
    "0 at the kubelet's own eviction": Case(
        plain_pod(SAVES, resources=ALL_GPUS), [RUNS, "Succeeded DisruptionTarget main=0"], "evict_on_node"
    ),
    "argo stop": Case(SAVER, [RUNS, "Succeeded main=0"], "stop"),
    "argo terminate": Case(SAVER, [RUNS, "Succeeded main=0"], "terminate"),
    "Argo's deadline": Case(merged(SAVER, RUNS_DEADLINE), [RUNS, "Succeeded main=0"]),
}


def play(team, case):
    """The states that the case's pod went through."""

    def states():
        pods = [each.object for each in team.history.changes("pods")]
        return [each for each, _ in itertools.groupby(state(pod) for pod in pods if uid(pod) == uid(pods[0]))]

    submitted = team.submit(case.manifest)
    if case.then:
        team.wait(lambda: case.milestones[0] in states(), f"the state {case.milestones[0]!r}")
        if case.then == "wait":
            return states()
        [pod] = team.pods()
        if case.milestones[0] == RUNS and isinstance(team.cluster, RealCluster):
            team.cluster.wait_until_working(pod, "main")
        if case.then in ("stop", "terminate"):
            wait_seen_running(team, submitted, 1)
            getattr(team.argo, case.then)(submitted)
        else:
            getattr(team, case.then)(pod, *case.arguments)
    team.wait(lambda: team.history.order("pods", ended), "the pod to end")
    if case.then in ("delete", "evict"):
        team.wait_pods(0)
    return states()


def is_subsequence(some, whole):
    rest = iter(whole)
    return all(each in rest for each in some)


@pytest.fixture
def teams(make_team, clusters):
    """On the real kubelet, and on the stand-in."""
    stand_in = Team(clusters.get(Options()), labels=NOT_OPTED_IN)
    yield make_team(labels=NOT_OPTED_IN), stand_in
    stand_in.close()


@pytest.mark.lab_node
def test_a_rejected_pod_has_the_same_status_on_both(teams):
    def status_after_rejection(team):
        node = name(team.list("nodes")[0])
        if not isinstance(team.cluster, RealCluster):
            team.cluster.kubelet.reject_next(node)
        pod = team.create(merged(plain_pod({}, resources={"requests": {"cpu": 1000}}), {"spec": {"nodeName": node}}))
        status = team.wait_phase(pod, "Failed")["status"]
        return state(team.get(pod)), status["reason"], status["message"].partition(":")[0]

    real, stand_in = map(status_after_rejection, teams)
    assert real == stand_in == ("Failed main=starting", "OutOfcpu", "Pod was rejected")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=title, marks=[pytest.mark.lab_node] * (case.then == "evict_on_node"))
        for title, case in CASES.items()
    ],
)
def test_the_stand_in_reports_what_a_real_kubelet_does(teams, case):
    with ThreadPoolExecutor(2) as pool:
        real, stand_in = pool.map(lambda team: play(team, case), teams)
    assert is_subsequence(case.milestones, real), real
    # Argo signals its own container too. Whenever that one exits first, the pod is not Ready while `main` still runs.
    if case.manifest["kind"] == "Workflow":
        real = [each for each in real if each != "Running main=running"]
    assert is_subsequence(real, stand_in), f"real: {real}\nstand-in: {stand_in}"
    assert real[-1] == stand_in[-1] == case.milestones[-1]
