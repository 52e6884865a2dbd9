"""A gang's members are told where their rank 0 is. node/test_training.py has those that really call it."""

import pytest

from disruptions import assert_no_retry_used, preempt, savers, wait_replaced
from flows import COUNT, GROUP, call, fails, gang, pod, rank, settings, started, steps, succeeds, wait_event, workflow
from lab import ApiError
from lab.furnishings import resource_quota
from lab.objects import annotations, labels, manifest, name, running, uid

MEETS = {"gang": True, "rendezvous": "torch"}
OWN_CONTAINERS = ("main", "step-main")


def variables(member):
    """As a kubelet gives them to the step's own container."""
    [container] = [each for each in member["spec"]["containers"] if each["name"] in OWN_CONTAINERS]
    marks = {f"metadata.annotations['{key}']": value for key, value in annotations(member).items()}
    return {
        each["name"]: each.get("value") or marks.get(each.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath"))
        for each in container["env"]
    }


def assert_meet(team, members, size=None):
    """All have one address, whose Service leads to their own rank 0 and to no other pod. Returns the address."""
    given = [variables(each) for each in members]
    assert sorted(int(each["RANK"]) for each in given) == list(range(len(members)))
    assert {int(each["WORLD_SIZE"]) for each in given} == {size or len(members)}
    [address] = {each[key] for each in given for key in ("MASTER_ADDR", "PET_MASTER_ADDR", "GANGWAY_LEADER")}
    title, namespace, _ = address.split(".")
    assert namespace == team.namespace
    service = team.wait(lambda: team.find("services", title), "the gang's Service")
    assert (service["spec"]["clusterIP"], service["spec"]["publishNotReadyAddresses"]) == ("None", True)
    selected = team.pods(
        where=lambda each: running(each) and service["spec"]["selector"].items() <= labels(each).items()
    )
    assert list(map(uid, selected)) == [uid(min(members, key=rank))]
    return address


def ends_clean(team, run, members):
    team.finish(members)
    succeeds(team, run)
    team.wait(lambda: not team.list("services"), "the Services to be deleted")


@pytest.mark.parametrize("engine", ["argo", "tekton"])
@pytest.mark.parametrize("admit", ["step", "reserve"])
def test_a_requeued_gang_gets_an_address_that_no_resolver_has_cached(team, engine, admit):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(savers(engine, **MEETS), annotations=settings(admit=admit))
    first = team.wait_pods(2, running)
    before = assert_meet(team, first)
    preempt(team, 2)
    again = wait_replaced(team, run, 2, first)
    assert assert_meet(team, again) != before
    ends_clean(team, run, again)
    assert_no_retry_used(team, run)


def test_each_kind_of_gang_in_one_run_has_a_leader_of_its_own(team):
    late = call("late", withParam="{{steps.count.outputs.result}}")
    groups = [late, call("layers"), call("trial", times=2)]
    run = team.submit(
        workflow(
            steps("main", call("count"), groups),
            pod("count", result="[1, 2, 3]"),
            pod("late", hold=True, gang=True),
            steps("layers", [call("head", "layer"), call("rest", "layer", times=3)]),
            pod("layer", hold=True, gang="layer"),
            steps("trial", call("worker", times=2)),
            pod("worker", hold=True, gang=True),
            rendezvous="torch",
        )
    )
    members = team.wait_pods(3 + 4 + 2 * 2, lambda each: running(each) and "-count-" not in name(each))
    gangs = {}
    for member in members:
        gangs.setdefault(variables(member)["MASTER_ADDR"], []).append(member)
    assert sorted(map(len, gangs.values())) == [2, 2, 3, 4]
    for each in gangs.values():
        assert_meet(team, each)
    ends_clean(team, run, members)


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_an_elastic_gang_counts_those_that_start(team, engine):
    team.queue("main", {"cpu": 3})
    run = team.submit(savers(engine, 5, gang_min=2, gang_rest="skip", **MEETS))
    members = team.wait_pods(3, running)
    assert_meet(team, members)
    ends_clean(team, run, members)


def test_members_beyond_the_minimum_join_the_same_leader(team):
    team.queue("main", {"cpu": 2})
    run = team.submit(savers("argo", 3, gang_min=2, **MEETS))
    address = assert_meet(team, team.wait_pods(2, running), size=3)
    team.queue("main", {"cpu": 3})
    members = team.wait_pods(3, running)
    assert assert_meet(team, members) == address
    ends_clean(team, run, members)


@pytest.mark.parametrize(("on_member_failure", "replaced"), [("stop", 2), ("continue", 1)])
def test_the_address_leads_to_the_retry_of_rank_0(team, on_member_failure, replaced):
    retried = {"retryStrategy": {"limit": 1}}
    run = team.submit(gang(2, retried, hold=True, on_member_failure=on_member_failure, **MEETS))
    first = sorted(team.wait_pods(2, running), key=rank)
    team.finish(first[0], 1)
    again = wait_replaced(team, run, 2, first[:replaced])
    assert_meet(team, again)
    ends_clean(team, run, again)


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_gang_that_has_failed_meets_again_when_it_is_retried(team, engine):
    """By `argo retry`, and by a task's `retries`."""
    flow = savers(engine, **MEETS)
    if engine == "tekton":
        flow["spec"]["pipelineSpec"]["tasks"][0]["retries"] = 1
    run = team.submit(flow)
    first = team.wait_pods(2, running)
    before = assert_meet(team, first)
    team.finish(first[0], 1)
    if engine == "argo":
        team.argo.retry(team.wait_phase(run, "Failed"))
    again = wait_replaced(team, run, 2, first)
    assert assert_meet(team, again) != before
    ends_clean(team, run, again)


def test_an_authors_variable_wins_and_a_service_of_theirs_is_left_alone(team):
    own = team.create(manifest("v1", "Service", "own", spec={"clusterIP": "None"}))
    flow = gang(2, hold=True, **MEETS)
    flow["spec"]["templates"][1]["container"]["env"] = [{"name": "MASTER_PORT", "value": "1234"}]
    run = team.submit(flow)
    members = team.wait_pods(2, running)
    assert {variables(each)["MASTER_PORT"] for each in members} == {"1234"}
    team.finish(members)
    succeeds(team, run)
    team.wait(lambda: list(map(uid, team.list("services"))) == [uid(own)], "only Gangway's Service to be deleted")


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_without_a_gang_it_is_refused(team, engine):
    with pytest.raises(ApiError, match="has nobody to meet"):
        team.submit(savers(engine, rendezvous="env"))


def test_a_gang_whose_service_is_refused_gives_its_quota_back(team):
    quota = resource_quota(team, {"services": "0"})
    team.queue("main", {"cpu": 2})
    run = team.submit(savers("argo", start_timeout="2s", **MEETS))
    assert "exceeded quota" in wait_event(team, run, "NotStarted")
    team.wait_phase(team.submit(savers("argo", 1, hold=False)))
    team.delete(quota)
    members = team.wait_pods(2, running, run)
    assert_meet(team, members)
    ends_clean(team, run, members)


def test_the_members_of_an_authors_own_pod_group_fail_and_do_not_train_alone(team):
    flow = savers("argo", **MEETS)
    marks = flow["spec"]["templates"][1]["metadata"]
    marks |= {"labels": {GROUP: "own"}, "annotations": marks["annotations"] | {COUNT: "2"}}
    fails(team, team.submit(flow), "cannot rank the pods")
    assert not started(team)
