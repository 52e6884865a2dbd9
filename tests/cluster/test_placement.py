"""Gangs that a scheduler places all at once. Only the slow tests run the schedulers."""

import re

import pytest

from disruptions import savers
from lab import ApiError
from lab.objects import admitted, annotations, condition, controller, gates, labels, load, manifest, name, released, uid
from lab.tools import ROOT, source
from pipelines import GANG, HOLD, outcome, pipeline_run, task, wait_said

PLACEMENT = "gangway.dev/placement"


def volcano():
    """Its module has Go types but no CRD. The API server drops any field of ours that the types do not have."""
    folder = source("volcano-apis") / "pkg/apis/scheduling/v1beta1"
    spec = re.search(r"(?ms)^type PodGroupSpec struct \{.*?^\}", (folder / "types.go").read_text())[0]
    types = {"int32": {"type": "integer"}, "string": {"type": "string"}}
    fields = {field: types[kind] for kind, field in re.findall(r' (int32|string) `json:"(\w+)', spec)}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    crd = {
        "group": "scheduling.volcano.sh",
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    key = re.search(r'KubeGroupNameAnnotationKey = "(.*)"', (folder / "labels.go").read_text())[1]
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "podgroups.scheduling.volcano.sh", spec=crd)
    return crd, "volcano", lambda pod: annotations(pod)[key]


def coscheduling():
    [crd] = load(source("scheduler-plugins-apis") / "config/crd/bases/scheduling.x-k8s.io_podgroups.yaml")
    return crd, "scheduler-plugins-scheduler", lambda pod: labels(pod)["scheduling.x-k8s.io/pod-group"]


@pytest.mark.disposable
@pytest.mark.cluster(controllers=["tekton"])
def test_a_gang_waits_for_its_schedulers_api_and_then_gets_a_group_there(team):
    schedulers = {"volcano": volcano(), "coscheduling": coscheduling()}
    runs = {each: team.submit(pipeline_run(task("work", GANG | {PLACEMENT: each}, over=3))) for each in schedulers}
    for placement, run in runs.items():
        wait_said(team, run, f"placement is {placement}, and this cluster does not serve its API")
    for crd, _, _ in schedulers.values():
        team.api.create(crd)

    for placement, (crd, scheduler, group_of) in schedulers.items():
        run = runs[placement]
        pods = team.wait_pods(3, released, run)
        [group] = team.list(name(crd))
        assert group["spec"] == {"minMember": 3}
        assert [owner["uid"] for owner in group["metadata"]["ownerReferences"]] == [uid(run)]
        assert {(pod["spec"]["schedulerName"], group_of(pod)) for pod in pods} == {(scheduler, name(group))}
        team.patch(run, {"spec": {"status": "Cancelled"}})
        team.wait(lambda crd=crd: not team.list(name(crd)), "the group to be deleted")
    team.assert_clean()

    # No scheduler binds these, so this gang loses a member before any is on a node.
    run = team.submit(pipeline_run(task("work", GANG | {PLACEMENT: "volcano"}, over=3)))
    lost, *others = (team.get("taskruns", controller(pod)["name"]) for pod in team.wait_pods(3, released, run))
    team.patch(lost, {"spec": {"status": "TaskRunCancelled"}})
    assert all("has lost a member" in outcome(team.wait_phase(each, "Failed"))["message"] for each in others)
    team.assert_clean()

    # The first two run together, and the third follows them. Kubernetes protects its PodGroups with such a finalizer.
    team.queue("main", {"cpu": 2})
    partial = GANG | HOLD | {PLACEMENT: "coscheduling", "gangway.dev/gang-min": "2"}
    run = team.submit(pipeline_run(task("work", partial, over=3)))
    head = team.wait_pods(2, released, run)
    [group] = team.list("podgroups.scheduling.x-k8s.io")
    team.patch(group, {"metadata": {"finalizers": ["example.com/protection"]}})
    for pod in head:
        binding = manifest("v1", "Binding", name(pod), target={"kind": "Node", "name": "lab"})
        team.api.request("POST", f"/api/v1/namespaces/{team.namespace}/pods/{name(pod)}/binding", binding)
    team.queue("main", {"cpu": 3})
    team.wait_pods(3, released, run)
    assert team.get(group)["spec"] == {"minMember": 1}
    team.patch(group, {"metadata": {"finalizers": None}})
    team.patch(run, {"spec": {"status": "Cancelled"}})
    team.assert_clean()

    layer = {"gangway.dev/gang": "layer"}
    mixed = pipeline_run(task("leader", layer | {PLACEMENT: "volcano"}), task("worker", layer))
    with pytest.raises(ApiError, match=f"members disagree on {PLACEMENT}"):
        team.submit(mixed)

    # Released without Gangway, a gang still needs its group.
    team.queue("main", stopPolicy="Hold")
    run = team.submit(pipeline_run(task("work", GANG | {PLACEMENT: "volcano"}, over=3)))
    wait_said(team, run, "gang work: queue main is stopped")
    team.wait_pods(3, run=run)
    team.cluster.gangway.stop()
    assert team.gangway("release").returncode == 0
    [group] = team.list("podgroups.scheduling.volcano.sh")
    assert group["spec"] == {"minMember": 1}
    assert {schedulers["volcano"][2](pod) for pod in team.wait_pods(3, released, run)} == {name(group)}


@pytest.mark.slow
@pytest.mark.cluster(kubernetes="1.35")
@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_kubernetes_binds_no_member_until_the_nodes_can_hold_all(team, engine):
    pool = {"pool": team.namespace}
    team.node("first", {"cpu": 3}, pool)
    if engine == "argo":
        [run] = load(ROOT / "examples/gang.yaml")
        run["spec"]["nodeSelector"] = pool
        del run["metadata"]["labels"]
    else:
        run = pipeline_run(task("work", GANG, over=5), taskRunTemplate={"podTemplate": {"nodeSelector": pool}})
    run = team.submit(run, annotations={PLACEMENT: "kubernetes"})

    def turned_down(pod):
        return not gates(pod) and condition(pod, "PodScheduled").get("reason") == "Unschedulable"

    team.wait(lambda: len(team.pods(run, released)) == 5 and team.pods(run, turned_down), "the scheduler to try")
    assert len(team.workloads(admitted)) == 1
    [group] = team.list("workloads.scheduling.k8s.io")
    assert group["spec"]["podGroups"][0]["policy"] == {"gang": {"minCount": 5}}
    assert team.history.order("pods", lambda pod: pod["spec"].get("nodeName")) == []

    team.node("second", {"cpu": 2}, pool)
    team.wait_phase(run)
    team.wait(lambda: not team.list("workloads.scheduling.k8s.io"), "the group to be deleted")
    team.assert_clean()


@pytest.mark.slow
@pytest.mark.cluster(controllers=["argo", "tekton", "volcano", "scheduler-plugins"])
@pytest.mark.parametrize("engine", ["argo", "tekton"])
@pytest.mark.parametrize("placement", ["volcano", "coscheduling"])
def test_a_gang_scheduler_binds_no_member_until_the_nodes_can_hold_all(team, placement, engine):
    pool = {"pool": team.namespace}
    team.node("first", {"cpu": 3}, pool)
    run = team.submit(savers(engine, 5, selector=pool, gang=True, hold=False, placement=placement))

    def turned_down(pod):
        return not gates(pod) and condition(pod, "PodScheduled").get("reason") == "Unschedulable"

    team.wait(lambda: len(team.pods(run, released)) == 5 and team.pods(run, turned_down), "the scheduler to try")
    assert team.history.order("pods", lambda pod: pod["spec"].get("nodeName")) == []

    team.node("second", {"cpu": 2}, pool)
    team.wait_phase(run)
    groups = {"volcano": "podgroups.scheduling.volcano.sh", "coscheduling": "podgroups.scheduling.x-k8s.io"}[placement]
    team.wait(lambda: not team.list(groups), "the group to be deleted")
    team.assert_clean()
