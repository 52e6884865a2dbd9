"""No endless wait: runs that would wait for each other in a circle, and room that would be kept for nothing."""

import re

import pytest

from flows import call, dag, fails, gang, pod, semaphore, steps, succeeds, wait_event, workflow
from lab import furnishings
from lab.manual import shown_for
from lab.objects import QUEUE, manifest, phase, running
from launchers import starts_run
from lines import GPU, LIMIT, RUNS, annotate, step_named
from pipelines import wait_said

DAEMON = {"daemon": True}


def test_a_run_gives_back_its_unused_key_to_the_child_of_a_run_that_has_its_slot(make_team):
    team = make_team({RUNS: 1}, {"gangway.dev/admit": "run"})
    deploy = workflow(pod("deploy"), concurrency_key="staging")
    main = steps("main", call("build"), call("start"))
    release = team.submit(workflow(main, pod("build", hold=True), starts_run(deploy, "child")), "release")
    build = step_named(team, release, "build")
    by_hand = team.submit(deploy, "by-hand")
    wait_said(team, by_hand, RUNS)
    team.finish(build)
    circle = wait_event(team, by_hand, "GaveWay")
    _, shown = shown_for("circles.md", "kubectl events")
    assert all(part in circle for part in re.split("[:;] ", " ".join(shown.split()[1:])))
    succeeds(team, release, by_hand)


def test_pods_that_wait_for_a_key_make_way_in_the_parallelism_for_its_holder(team):
    deploy = steps("deploy", call("push"), call("check"), concurrency_key="staging")
    tests = steps("tests", call("build"), call("smoke", times=2))
    pods = pod("push", hold=True), pod("check"), pod("build", hold=True), pod("smoke", concurrency_key="staging")
    main = dag("main", call("a", "tests"), call("deploy"))
    run = team.submit(workflow(main, deploy, tests, *pods, spec={"parallelism": 2}))
    push = step_named(team, run, "push")
    team.finish(step_named(team, run, "build"))
    wait_said(team, run, "concurrency key")
    team.finish(push)
    assert "parallelism of 2" in wait_event(team, run, "GaveWay")
    succeeds(team, run)


def test_a_gang_that_cannot_fit_beside_its_own_daemon_fails_and_stops_nobody(team):
    team.queue("main", {"cpu": 4})
    annotate(team, {LIMIT: "2s"})
    main = steps("main", call("db"), call("work", times=4))
    stuck = team.submit(workflow(main, pod("db", fields=DAEMON), pod("work", gang=True)), "stuck")
    wait_said(team, stuck, "gang work")
    team.wait_phase(team.submit(workflow(pod("work"))))
    fails(team, stuck, "run stuck holds 1 cpu for step db and waits for 4 cpu in queue main")


def test_the_head_of_a_strict_queue_lets_pass_the_run_whose_daemon_it_waits_for(team):
    team.queue("main", {"cpu": 4}, queueingStrategy="StrictFIFO")
    main = steps("main", call("db"), call("first"), call("work"))
    served = team.submit(workflow(main, pod("db", fields=DAEMON), pod("first", hold=True), pod("work")), "served")
    first = step_named(team, served, "first")
    wide = team.submit(gang(4), "wide")
    wait_said(team, wide, "4 cpu in queue main")
    team.finish(first)
    succeeds(team, served, wide)


def test_of_two_daemons_that_fill_the_queue_the_younger_runs_fails(team):
    team.queue("main", {"cpu": 3})
    main = steps("main", call("db"), call("first"), call("work"))
    flow = workflow(main, pod("db", fields=DAEMON), pod("first", cpu="500m", hold=True), pod("work", cpu=2))
    older, younger = team.submit(flow, "older"), team.submit(flow, "younger")
    team.finish([step_named(team, run, "first") for run in (older, younger)])
    team.wait_phase(older)
    fails(team, younger, "youngest in a circle of waits: run older")


@pytest.mark.parametrize("lock", ["key", "mutex", "slot"])
def test_no_room_is_kept_from_the_holder_of_a_lock_that_a_daemons_run_awaits(team, lock):
    team.queue("main", {"cpu": 4, "example.com/door": 1})
    annotate(team, {LIMIT: "2s"})
    values = {"key": {"concurrency_key": "staging"}, "slot": {"slots": "{example.com/door: 1}"}}.get(lock, {})
    fields = {"synchronization": {"mutexes": [{"name": "staging"}]}} if lock == "mutex" else None
    deploy = steps("deploy", call("push"), call("check"), fields=fields, **values)
    holder = team.submit(workflow(steps("main", call("deploy")), deploy, pod("push", hold=True), pod("check")))
    push = step_named(team, holder, "push")
    pods = pod("db", fields=DAEMON), pod("push"), pod("check")
    tester = team.submit(workflow(steps("main", call("db"), call("deploy")), deploy, *pods))
    step_named(team, tester, "db")
    wide = team.submit(gang(4))
    wait_said(team, wide, "gang work")
    team.finish(push)
    succeeds(team, holder, tester, wide)


def test_starved_gpu_gangs_hold_back_no_cpu_step(team):
    team.queue("main", {"cpu": 100, GPU: 2})
    annotate(team, {LIMIT: "2s"})
    training = workflow(steps("main", call("work", times=2)), pod("work", requests={GPU: 1}, gang=True, hold=True))
    members = team.wait_pods(2, running, team.submit(training))
    for run in [team.submit(training) for _ in range(2)]:
        wait_said(team, run, GPU)
    team.finish(members)
    team.wait_pods(2, running)
    team.wait_phase(team.submit(workflow(pod("lint"))))


def test_a_step_is_steered_past_the_flavor_that_a_starved_gang_waits_for(team):
    for pool in ("big", "small"):
        team.flavor(pool, nodeLabels={"example.com/pool": team.scoped(pool)})
        team.node(pool, {"cpu": 100}, {"example.com/pool": team.scoped(pool)})
    team.queue("main", flavors={"big": {"cpu": 4}, "small": {"cpu": 1}})
    annotate(team, {LIMIT: "2s"})
    team.wait_pods(1, running, team.submit(workflow(pod("work", hold=True))))
    wait_said(team, team.submit(gang(4)), "gang work")
    [step] = team.wait_pods(1, running, team.submit(workflow(pod("work", hold=True))))
    assert step["spec"]["nodeName"] == team.scoped("small")


def test_a_gang_that_is_wider_than_a_rack_does_not_stop_the_queue(team):
    furnishings.racks(team, "racks", 4, 2, {"cpu": 1})
    team.queue("main", flavors={"racks": {"cpu": 8}})
    annotate(team, {LIMIT: "2s"})
    container = {"name": "main", "image": "busybox", "command": ["true"], "resources": {"requests": {"cpu": 1}}}
    metadata = {"labels": {QUEUE: "main"}, "annotations": {"lab/hold": "true"}}
    notebook = manifest("v1", "Pod", "notebook", metadata=metadata, spec={"containers": [container]})
    team.wait_phase(team.create(notebook), "Running")
    wide = gang(3)
    wide["spec"]["templates"][1]["metadata"]["annotations"]["kueue.x-k8s.io/podset-required-topology"] = (
        furnishings.RACK
    )
    wait_said(team, team.submit(wide), "gang work")
    team.wait_phase(
        team.submit(workflow(steps("main", call("one", "work"), call("two", "work")), pod("work", seconds=3)))
    )


def child_of(team, title="child"):
    return team.wait(lambda: team.find("workflows", title), f"run {title}")


def test_a_child_that_waits_for_its_makers_mutex_fails(team):
    mutex = {"synchronization": {"mutexes": [{"name": "m"}]}}
    team.submit(workflow(starts_run(workflow(pod("work"), spec=mutex), "child"), spec=mutex), "maker")
    assert "run maker holds the lock" in wait_event(team, child_of(team), "CannotStart")
    team.wait_phase(child_of(team), "Failed")


def test_a_semaphore_that_a_busy_run_holds_a_part_of_closes_no_circle(team):
    """The true circle beside it shows that Gangway has had the time to break one."""
    shared, mutex = semaphore(team, 2), {"synchronization": {"mutexes": [{"name": "m"}]}}
    team.submit(workflow(pod("work", hold=True), spec=shared), "busy")
    at_work = team.wait_pods(1, running)
    maker = team.submit(workflow(starts_run(workflow(pod("work"), spec=shared), "child"), spec=shared), "maker")
    wait_said(team, child_of(team), "lock")
    team.submit(workflow(starts_run(workflow(pod("work"), spec=mutex), "stuck"), spec=mutex))
    team.wait_phase(child_of(team, "stuck"), "Failed")
    team.finish(at_work)
    team.wait_phase(child_of(team))
    assert not team.events(maker, "CannotStart")


def test_children_that_want_the_keys_of_each_others_ended_makers(team):
    for own, theirs in ("ab", "ba"):
        start = starts_run(workflow(pod("work"), concurrency_key=theirs), f"child-{own}", waits=False)
        main = steps("main", call("build"), call("start"))
        team.submit(workflow(main, pod("build", hold=True), start, concurrency_key=own))
    team.finish(team.wait_pods(2, running))
    ends = [team.wait_phase(child_of(team, f"child-{each}"), "Succeeded", "Failed") for each in "ab"]
    assert sorted(map(phase, ends)) == ["Failed", "Succeeded"]
