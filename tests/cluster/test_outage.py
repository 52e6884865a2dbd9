"""While no replica answers, no step fails and none starts outside the queue."""

import json

import pytest

from disruptions import assert_no_retry_used, wait_refused
from flows import call, pod, settings, started, steps, succeeds, template, workflow
from lab import ApiError
from lab.objects import gates, manifest, merged, name, running
from pipelines import HOLD, pipeline_run, task

ENGINES = pytest.mark.parametrize("engine", ["argo", "tekton"])


def two_steps(engine):
    if engine == "argo":
        return workflow(steps("main", call("first"), call("second")), pod("first", hold=True), pod("second"))
    return pipeline_run(task("first", HOLD), task("second", runAfter=["first"]), last=[task("tidy")])


def finish_first_step_in_an_outage(team, flow):
    run = team.submit(flow)
    [first] = team.wait_pods(1, running)
    team.cluster.gangway.kill()
    team.finish(first)
    return run


@ENGINES
def test_a_step_waits_and_status_says_why(team, engine):
    run = finish_first_step_in_an_outage(team, two_steps(engine))
    wait_refused(team, run)
    assert len(team.pods()) == 1
    team.cluster.gangway.start()
    succeeds(team, run)
    assert_no_retry_used(team, run)


def test_status_says_so_of_a_step_that_kueue_has_admitted_meanwhile(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(workflow(pod("work")))
    team.wait(team.workloads, "the step to queue")
    team.cluster.gangway.kill()
    team.queue("main")
    team.wait(lambda: "Gangway" in team.gangway("status", name(run)).stdout, "status to name Gangway")
    assert not started(team)
    team.cluster.gangway.start()
    succeeds(team, run)


def test_argos_agent_is_made_since_argo_would_not_try_again(team):
    calls = template("second", {"http": {"url": "http://127.0.0.1:1"}})
    team.create(manifest("v1", "Secret", "default.service-account-token"))
    flow = workflow(steps("main", call("first"), call("second")), pod("first", hold=True), calls)
    run = finish_first_step_in_an_outage(team, flow)
    [agent] = team.wait(lambda: [each for each in team.pods() if name(each).endswith("-agent")], "the agent")
    assert not gates(agent)
    team.delete(run)


@pytest.mark.parametrize(
    "forged",
    [
        {"metadata": {"labels": {"gangway.dev/managed": "true"}}},
        {"metadata": {"annotations": settings(exempt="helper")}},
        {"spec": {"schedulingGates": [{"name": "gangway.dev/admission"}]}},
        # Without the name of a node it passes for a helper, and is too large for one.
        {"metadata": {"annotations": {"workflows.argoproj.io/node-name": None}}},
    ],
    ids=json.dumps,
)
def test_no_mark_gets_a_pod_past_the_policy(team, forged):
    owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "name": "w", "uid": "w", "controller": True}
    metadata = {"ownerReferences": [owner], "labels": {"workflows.argoproj.io/workflow": "w"}}
    metadata["annotations"] = {"workflows.argoproj.io/node-name": "w"}
    spec = {"containers": [pod("main", cpu=2)["container"] | {"name": "main"}]}
    team.cluster.gangway.kill()
    with pytest.raises(ApiError, match=r"Gangway is not answering|marked-pods\.gangway\.dev"):
        team.create(merged(manifest("v1", "Pod", "step", metadata=metadata, spec=spec), forged), dry_run=True)


def test_release_frees_a_run_with_the_policy_in_place(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(workflow(steps("main", call("first"), call("second")), pod("first"), pod("second")))
    team.wait_pods(1, gates)
    team.cluster.gangway.kill()
    assert team.gangway("release", "-n", team.namespace).returncode == 0
    wait_refused(team, run)
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": None}}})
    succeeds(team, run)
