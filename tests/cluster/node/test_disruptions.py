"""Preemptions, drains and an outage, on containers that exit with 0 on SIGTERM."""

import pytest

from disruptions import (
    FAILS_ALONE,
    SAVES,
    assert_no_retry_used,
    failures,
    preempt,
    savers,
    urgent_job,
    wait_replaced,
    wait_seen_running,
)
from flows import call, group_sizes, messages, pod, steps, succeeds, workflow
from lab.objects import dig, name, nodes, terminating

pytestmark = pytest.mark.real_kubelet


def working(team, run, old=()):
    pods = wait_replaced(team, run, 2, old)
    for each in pods:
        team.cluster.wait_until_working(each, each["spec"]["containers"][-1]["name"])
    return pods


def drain(team, pods):
    """Only of these pods, since the node also runs Kueue, the engines and Gangway."""
    node = pods[0]["spec"]["nodeName"]
    for each in pods:
        team.patch(each, {"metadata": {"labels": {"drain": team.namespace}}})
    try:
        result = team.cluster.kubectl("drain", node, f"--pod-selector=drain={team.namespace}", "--delete-emptydir-data")
    finally:
        team.cluster.kubectl("uncordon", node)
    assert result.returncode == 0, result.stderr


def survive(team, run):
    """Three preemptions and a drain. The last attempt is left to do its work."""
    members = working(team, run)
    for _ in range(3):
        preempt(team, 2)
        members = working(team, run, members)
    drain(team, members)
    team.finish(working(team, run, members))
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert group_sizes(team) == [2] * 5


def test_a_gang_from_a_template_survives_and_the_next_step_reads_its_last_outputs(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    outputs = {"parameters": [{"name": "attempt", "valueFrom": {"path": "/tmp/attempt"}}]}
    worker = pod("work", fields={"retryStrategy": {"limit": 0}, "outputs": outputs}, gang=True, **SAVES)
    field = {"fieldRef": {"fieldPath": "metadata.annotations['gangway.dev/requeues']"}}
    worker["container"]["env"] = [{"name": "REQUEUES", "valueFrom": field}]
    worker["container"]["command"][-1] = "echo $REQUEUES >/tmp/attempt; " + worker["container"]["command"][-1]
    main = steps("main", call("work", times=2), call("next", args={"all": "{{steps.work.outputs.parameters.attempt}}"}))
    team.create(workflow(main, worker, pod("next", inputs=["all"]), kind="WorkflowTemplate", name="train"))
    run = team.submit(workflow(spec={"workflowTemplateRef": {"name": "train"}}))
    survive(team, run)
    [read] = [
        dig(each, "inputs", "parameters") for each in nodes(team.get(run)).values() if each["displayName"] == "next"
    ]
    assert read[0]["value"].replace('"', "") == "[4,4]"


def test_a_tekton_matrix_survives(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    survive(team, team.submit(savers("tekton", gang=True)))


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_drain_returns_while_a_peer_runs_and_fails_its_member(team, engine):
    run = team.submit(savers(engine, gang=True, **FAILS_ALONE))
    peer, member = working(team, run)
    wait_seen_running(team, run, 2)
    drain(team, [member])
    team.finish(peer)
    team.wait_phase(run, "Failed")
    assert ["Drained from its node" in each for each in failures(team, run)] == [True]
    team.assert_clean()


def test_a_gang_that_is_preempted_while_every_replica_is_down_runs_again(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(savers("argo", gang=True))
    first = working(team, run)
    wait_seen_running(team, run, 2)

    def has_stopped(each):
        return team.cluster.kubectl(
            "exec", "-n", team.namespace, name(each), "-c", "wait", "--", "argoexec", "version"
        ).returncode

    with team.cluster.gangway.down():
        job = urgent_job(team, 2)
        team.wait_pods(2, terminating, run)
        team.wait(lambda: all(map(has_stopped, first)), "the containers to stop")
    team.wait_phase(job)
    team.finish(working(team, run, first))
    succeeds(team, run)
    assert_no_retry_used(team, run)


def test_a_time_limit_stays_the_reason_though_argos_own_container_is_killed(team):
    outputs = {"parameters": [{"name": "loss", "valueFrom": {"path": "/tmp/loss"}}]}
    fields = {"outputs": outputs, "podSpecPatch": '{"terminationGracePeriodSeconds": 3}'}
    worker = pod("work", fields=fields, gang=True, max_exec=12, **SAVES)
    # Argo's container never gets to the end of this file.
    stall = "mkdir -p /var/run/argo/outputs/parameters/tmp; mkfifo /var/run/argo/outputs/parameters/tmp/loss; "
    worker["container"]["command"][-1] = stall + worker["container"]["command"][-1]
    run = team.submit(workflow(steps("main", [call("work", times=2), call("other")]), worker, pod("other", hold=True)))
    team.wait(lambda: len(messages(team, run)) == 2, "both members to fail")
    team.finish(team.wait_pods(1, run=run))
    team.wait_phase(run, "Failed", "Error")
    assert ["Ran out of time" in each for each in messages(team, run)] == [True, True], messages(team, run)
    team.assert_clean()
