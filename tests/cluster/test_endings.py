"""However a run goes, a gang is whole or absent, and nothing is left behind."""

import pytest

from disruptions import FAILS_ALONE, REJOINS, wait_replaced
from flows import (
    GROUP,
    by_rank,
    call,
    fails,
    gang,
    gated,
    group_sizes,
    messages,
    pod,
    rank,
    sidecar,
    started,
    steps,
    succeeds,
    wait_reason,
    workflow,
)
from lab.objects import annotations, labels, name, nodes, phase, running, uid

RETRY = {"retryStrategy": {"limit": 2}}


def begin(team, state, flow):
    """Submits a gang of three, and waits until it is in that state."""
    team.queue("main", {"cpu": 3 if state == "running" else 0})
    run = team.submit(flow)
    team.wait(team.workloads, "the Workload")
    return run, by_rank(team.wait_pods(3, running if state == "running" else gated))


@pytest.mark.parametrize("state", ["waiting", "running"])
@pytest.mark.parametrize("ending", ["stop", "terminate", "delete", "delete namespace"])
def test_ended_from_outside(team, state, ending):
    run, _ = begin(team, state, gang(3, hold=True))
    if ending == "delete":
        team.delete(run)
    elif ending == "delete namespace":
        team.delete(team.get("namespaces", team.namespace))
        team.wait(lambda: not team.find("namespaces", team.namespace), "the namespace to go")
    else:
        getattr(team.argo, ending)(run)
        team.wait_phase(run, "Failed")
    team.assert_clean()
    assert len(started(team)) == (3 if state == "running" else 0)


@pytest.mark.parametrize("state", ["waiting", "running"])
@pytest.mark.parametrize("clock", ["deadline", "timeout"])
def test_out_of_time(team, state, clock):
    team.queue("main", {"cpu": 3 if state == "running" else 0})
    limit = {"spec": {"activeDeadlineSeconds": 6}} if clock == "deadline" else {"fields": {"timeout": "6s"}}
    team.wait_phase(team.submit(gang(3, hold=True, **limit)), "Failed")
    team.assert_clean()


@pytest.mark.parametrize("pod_gc", [None, "OnPodCompletion"])
def test_a_failure_frees_the_quota_and_keeps_the_pods(team, pod_gc):
    spec = {"podGC": {"strategy": pod_gc, "deleteDelayDuration": "0s"}} if pod_gc else None
    run, members = begin(team, "running", gang(3, hold=True, spec=spec, **REJOINS))
    team.finish(members[0], 1)
    team.finish(members[1:])
    team.wait_phase(run, "Failed")
    team.assert_clean()
    kept = team.wait_pods(0 if pod_gc else 3)
    assert [phase(each) for each in by_rank(kept)] == ([] if pod_gc else ["Failed", "Succeeded", "Succeeded"])


def test_pod_gc_of_a_member_while_the_others_run(team):
    run, members = begin(
        team,
        "running",
        gang(
            3,
            hold=True,
            fields=RETRY,
            **REJOINS,
            spec={"podGC": {"strategy": "OnPodCompletion", "deleteDelayDuration": "0s"}},
        ),
    )
    team.finish(members[0])
    team.finish(members[1], 1)
    retry = team.wait(
        lambda: [each for each in team.pods(run, running) if uid(each) not in map(uid, members)], "the retry"
    )
    team.finish([members[2], *retry])
    succeeds(team, run)


@pytest.mark.parametrize("backoff", [None, {"duration": "2s"}])
def test_one_retry_joins_its_running_gang(team, backoff):
    strategy = {"retryStrategy": {"limit": 2} | ({"backoff": backoff} if backoff else {})}
    run, members = begin(team, "running", gang(3, hold=True, fields=strategy, **REJOINS))
    team.finish(members[1], 1)
    again = by_rank(team.wait_pods(3, running))
    assert uid(again[1]) != uid(members[1])
    assert rank(again[1]) == 1
    assert labels(again[1])[GROUP] == labels(members[1])[GROUP]
    team.finish(again)
    succeeds(team, run)


def test_retries_of_all_are_a_new_gang(team):
    strategy = {"retryStrategy": {"limit": 2, "backoff": {"duration": "3s"}}}
    succeeds(team, team.submit(gang(3, fields=strategy, needs=3, exit="1,0")))
    assert group_sizes(team) == [3, 3]


def test_a_retry_of_the_template_around_is_a_whole_gang(team):
    run = team.submit(workflow(steps("main", call("work", times=3), fields=RETRY), pod("work", gang=True, hold=True)))
    first = by_rank(team.wait_pods(3, running))
    team.finish(first[0], 1)
    team.finish(wait_replaced(team, run, 3, first))
    succeeds(team, run)
    assert group_sizes(team) == [3, 3]


@pytest.mark.parametrize("retries", [False, True])
def test_a_members_failure_stops_the_others(team, retries):
    run, members = begin(team, "running", gang(3, hold=True, fields=RETRY if retries else None))
    team.finish(members[0], 1)
    if not retries:
        fails(team, run, f"Stopped with its gang: pod {name(members[0])} failed")
        return
    team.finish(team.wait_pods(3, lambda each: running(each) and uid(each) not in map(uid, members)))
    succeeds(team, run)
    assert group_sizes(team) == [3, 3]


def test_status_counts_a_member_that_its_gang_has_lost(team):
    run, members = begin(team, "running", gang(3, hold=True, **REJOINS))
    team.finish(members[0], 1)
    team.wait(lambda: "2 of 3 running, 1 failed" in team.gangway("status", name(run)).stdout, "status to say so")
    team.finish(members[1:])
    team.wait_phase(run, "Failed")


def test_a_member_that_succeeds_beside_its_sidecar_does_not_stop_its_gang(team):
    run, members = begin(team, "running", gang(3, fields=sidecar(), hold=True))
    team.finish(members[0])
    team.wait(lambda: "Succeeded" in [each["phase"] for each in nodes(team.get(run)).values()], "Argo to read that")
    team.finish(members[1:])
    succeeds(team, run)
    assert not team.events(run, "MemberFailed")


@pytest.mark.parametrize("failing", [0, 2], ids=["in the core", "beyond it"])
def test_stop_on_member_failure_reaches_beyond_gang_min(team, failing):
    run, members = begin(team, "running", gang(3, hold=True, gang_min=1, on_member_failure="stop"))
    team.finish(members[failing], 1)
    fails(team, run, "Stopped with its gang")
    assert sum("Stopped with its gang" in each for each in messages(team, run)) == 2


def test_survivors_of_a_failing_run_are_not_released(team):
    member = steps("member", call("prepare"), call("work"))
    run = team.submit(
        workflow(steps("main", call("member", times=3)), member, pod("prepare", hold=True), pod("work", gang=True))
    )
    prepares = team.wait_pods(3, running)
    team.finish(prepares[:2])
    wait_reason(team, run, "gang work: waiting for the rest of its members")
    team.finish(prepares[2], 1)
    fails(team, run, "has lost a member that will not return")
    assert group_sizes(team) == []


@pytest.mark.parametrize("failures", [1, 3])
def test_argo_retry_then_resubmit(team, failures):
    run, members = begin(team, "running", gang(3, hold=True, **REJOINS))
    for each in members:
        team.finish(each, 1 if rank(each) >= 3 - failures else 0)
    team.wait_phase(run, "Failed")
    team.argo.retry(team.get(run))
    again = by_rank(team.wait_pods(failures, running))
    assert [rank(each) for each in again] == list(range(3 - failures, 3))
    assert {annotations(each)["gangway.dev/size"] for each in again} == {"3"}
    team.finish(again)
    succeeds(team, run)

    copy = team.argo.resubmit(team.get(run))
    team.finish(team.wait_pods(3, running))
    succeeds(team, copy)


def test_a_member_deleted_while_it_waits_comes_back(team):
    run, members = begin(team, "waiting", gang(3, needs=3))
    team.delete(members[1])
    team.queue("main", {"cpu": 3})
    succeeds(team, run)
    assert not messages(team, run)
    assert group_sizes(team) == [3]


@pytest.mark.parametrize("retries", [False, True])
def test_a_member_deleted_while_it_runs(team, retries):
    strategy = {"retryStrategy": {"limit": 2, "retryPolicy": "Always"}}
    run, members = begin(team, "running", gang(3, hold=True, fields=strategy if retries else None, **FAILS_ALONE))
    team.delete(members[1])
    left = 3 if retries else 2
    team.finish(team.wait_pods(left, lambda each: running(each) and uid(each) != uid(members[1])))
    team.wait_phase(run, "Succeeded" if retries else "Failed")
    team.assert_clean()
