"""A write of Gangway's that a policy refuses is a wait, with the policy's words as its reason."""

import pytest

from flows import call, gang, pod, started, steps, succeeds, workflow
from lab.furnishings import policy
from lab.objects import at_work, merged, name
from pipelines import GANG, pipeline_run, task, wait_said

WORDS = "everything needs the label cost-centre"
LABELLED = "'cost-centre' in object.metadata.?labels.orValue({})"
POD_UPDATES = {"apiGroups": [""], "resources": ["pods"], "operations": ["UPDATE"]}


def refuse_updates_of(team, each, allowed=LABELLED):
    return policy(team, POD_UPDATES, allowed, WORDS, lambda: team.patch(each, {"metadata": {"labels": {"tried": "1"}}}))


def wait_explained(team, run):
    wait_said(team, run, WORDS)
    team.wait(lambda: WORDS in team.gangway("status", name(run)).stdout, "status to give the policy's words")


@pytest.mark.parametrize("admit", ["step", "reserve"])
def test_no_member_of_a_layer_starts_while_one_is_refused(team, admit):
    team.queue("main", {"cpu": 3})
    team.submit(workflow(pod("blocker", cpu=3, hold=True), spec={"podMetadata": {"labels": {"cost-centre": "7"}}}))
    blocker = team.wait_pods(1, at_work)
    worker = merged(pod("worker", gang="layer"), {"metadata": {"labels": {"cost-centre": "7"}}})
    main = steps("main", [call("leader"), call("worker", times=2)])
    run = team.submit(workflow(main, pod("leader", gang="layer"), worker, admit=admit))
    team.wait(lambda: len(team.workloads()) == 2, "the run to queue")
    allowed = "'cost-centre' in object.metadata.labels && !('tried' in object.metadata.labels)"
    binding = refuse_updates_of(team, blocker[0], allowed)
    team.finish(blocker)
    wait_explained(team, run)
    assert len(started(team)) == 1
    team.delete(binding)
    succeeds(team, run)


@pytest.mark.parametrize("flow", [gang(2), pipeline_run(task("work", GANG, over=2))], ids=["argo", "tekton"])
def test_a_gang_does_not_run_on_without_a_member_that_is_refused(team, flow):
    team.queue("main", {"cpu": 2})
    team.submit(workflow(pod("blocker", cpu=2, hold=True)))
    blocker = team.wait_pods(1, at_work)
    run = team.submit(flow)
    team.wait(lambda: len(team.workloads()) == 2, "the gang to queue")
    member = team.pods(run)[0]
    binding = refuse_updates_of(team, member, f"object.metadata.name != '{name(member)}'")
    team.finish(blocker)
    wait_explained(team, run)
    team.wait(lambda: not team.pods(run, at_work), "no member to run alone")
    team.delete(binding)
    succeeds(team, run)


def test_a_reservation_that_is_refused_says_so(team):
    workloads = {"apiGroups": ["kueue.x-k8s.io"], "resources": ["workloads"], "operations": ["CREATE"]}
    team.wait_phase(team.submit(workflow(pod("work"))))
    [model] = team.workloads()
    probe = {key: model[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "probe"}}
    binding = policy(team, workloads, LABELLED, WORDS, lambda: team.create(probe, dry_run=True))
    run = team.submit(workflow(pod("work"), admit="reserve"))
    wait_explained(team, run)
    team.delete(binding)
    succeeds(team, run)


def test_doctor_does_not_blame_permissions_for_a_policy(team):
    creations = POD_UPDATES | {"operations": ["CREATE"]}
    probe = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}}
    probe["spec"] = {"containers": [pod("work")["container"] | {"name": "main"}]}
    policy(team, creations, LABELLED, WORDS, lambda: team.create(probe, dry_run=True))
    said = team.gangway("doctor", "-n", team.namespace).stdout
    assert WORDS in said and "a policy refuses" in said
