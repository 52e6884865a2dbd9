"""Steps leave a flavor whose nodes fail them. Only `start-timeout` is ever set, to make a false start short."""

import pytest

from disruptions import KINDS, SAVES, assert_no_retry_used, savers, wait_replaced, wait_seen_running
from flows import call, pod, settings, started, steps, succeeds, wait_event, workflow
from lab.furnishings import pool
from lab.objects import annotations, name, running


def spot_then_steady(team):
    team.queue("main", flavors={"spot": {"cpu": 2}, "steady": {"cpu": 2}})


def lose_nodes(team, run, size, old):
    """Returns the pods that were lost. Their node is the flavor's only one, so it stays for the next attempt."""
    members = wait_replaced(team, run, size, old)
    wait_seen_running(team, run, size)
    team.disrupt(members[0], "DeletionByTaintManager")
    team.delete(members[0])
    return members


@pytest.mark.parametrize(
    ("engine", "kind"),
    [
        ("argo", "gang"),
        ("tekton", "step"),
        ("argo", "reservation"),
        *(pytest.param(*each, marks=pytest.mark.slow) for each in [("argo", "step"), ("tekton", "gang")]),
        pytest.param("tekton", "reservation", marks=pytest.mark.slow),
    ],
)
def test_what_loses_its_nodes_twice_finishes_on_the_next_flavor(team, engine, kind):
    size, values, admit = KINDS[kind]
    spot, steady = pool(team, "spot"), pool(team, "steady")
    spot_then_steady(team)
    run = team.submit(savers(engine, size, **values), annotations=settings(admit=admit))
    lost = lose_nodes_twice(team, run, size)
    team.finish(wait_replaced(team, run, size, lost))
    succeeds(team, run)
    assert [each["spec"]["nodeSelector"] for each in started(team)] == [spot] * 2 * size + [steady] * size
    assert team.scoped("spot") in wait_event(team, run, "FellBack")
    assert_no_retry_used(team, run)


def test_a_gang_leaves_a_flavor_that_has_no_nodes(team):
    spot = {"capacity": team.scoped("spot")}
    team.flavor("spot", nodeLabels=spot)
    steady = pool(team, "steady")
    spot_then_steady(team)
    succeeds(team, team.submit(savers("argo", gang=True, hold=False, start_timeout="2s")))
    assert [each["spec"]["nodeSelector"] for each in started(team)] == [spot] * 4 + [steady] * 2


def test_with_no_other_flavor_that_suits_it_a_step_stays(team):
    spot = pool(team, "spot")
    pool(team, "steady", taint="example.com/reserved")
    spot_then_steady(team)
    run = team.submit(savers("argo", 1, fallback_after=1))
    team.finish(wait_replaced(team, run, 1, lose_nodes(team, run, 1, [])))
    succeeds(team, run)
    assert [each["spec"]["nodeSelector"] for each in started(team)] == [spot, spot]
    assert not team.events(run, "FellBack")


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_autoscalers_are_asked_to_leave_a_protected_step_alone(team, engine):
    team.submit(savers(engine, 1, on_eviction="protect"))
    [step] = team.wait_pods(1, running)
    assert annotations(step)["karpenter.sh/do-not-disrupt"] == "true"
    assert annotations(step)["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"


def lose_nodes_twice(team, run, size):
    return lose_nodes(team, run, size, lose_nodes(team, run, size, []))


def two_shapes(selector=None, **run):
    member = SAVES | {"gang": "layer"}
    narrow = pod("narrow", cpu=2, fields={"nodeSelector": selector or {}}, **member)
    return workflow(steps("main", [call("narrow"), call("wide")]), narrow, pod("wide", cpu=3, **member), **run)


@pytest.mark.slow
@pytest.mark.parametrize("admit", ["step", "reserve"])
@pytest.mark.parametrize("obstacle", ["the sum is too much", "a cohort with nothing to lend", "a selector"])
def test_a_gang_stays_where_the_next_flavor_would_never_run_it(team, obstacle, admit):
    spot = pool(team, "spot")
    team.flavor("plain")
    other = {"the sum is too much": 3, "a cohort with nothing to lend": 0, "a selector": 5}[obstacle]
    team.queue("main", flavors={"spot": {"cpu": 5}, "plain": {"cpu": other}}, cohortName=team.scoped("all"))
    run = team.submit(two_shapes(spot if obstacle == "a selector" else None, admit=admit))
    team.finish(wait_replaced(team, run, 2, lose_nodes_twice(team, run, 2)))
    succeeds(team, run)


@pytest.mark.slow
def test_a_reservation_may_leave_one_flavor_for_two(team):
    _, first, second = (pool(team, each) for each in ("spot", "first", "second"))
    team.queue("main", flavors={"spot": {"cpu": 5}, "first": {"cpu": 3}, "second": {"cpu": 3}})
    run = team.submit(two_shapes(admit="reserve"))
    members = wait_replaced(team, run, 2, lose_nodes_twice(team, run, 2))
    assert [each["spec"]["nodeSelector"] for each in members] in ([first, second], [second, first])


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_what_finds_no_node_on_the_next_flavor_comes_back(team, kind):
    size, values, admit = KINDS[kind]
    spot = pool(team, "spot")
    team.flavor("steady", nodeLabels={"capacity": team.scoped("none")})
    spot_then_steady(team)
    run = team.submit(savers("argo", size, start_timeout="3s", **values), annotations=settings(admit=admit))
    team.finish(wait_replaced(team, run, size, lose_nodes_twice(team, run, size)))
    succeeds(team, run)
    assert [each["spec"]["nodeSelector"] == spot for each in started(team)[::size]] == [True, True, False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["step", "gang"])
def test_a_move_to_a_queue_that_has_only_the_flavor_that_was_left_strands_nothing(team, kind):
    size, values, _ = KINDS[kind]
    _, steady = pool(team, "spot"), pool(team, "steady")
    spot_then_steady(team)
    team.queue("other", flavors={"spot": {"cpu": 2}})
    team.wait_pods(2, running, team.submit(savers("argo", selector=steady)))
    run = team.submit(savers("argo", size, **values))
    lost = lose_nodes_twice(team, run, size)
    wait_event(team, run, "FellBack")
    assert team.gangway("move", name(run), "--queue", "other").returncode == 0
    wait_replaced(team, run, size, lost)
