"""Reservations: the peak is held from the start, and steps inside do not queue."""

import pytest

from flows import call, dag, fails, gang, pod, started, steps, succeeds, template, wait_event, wait_reason, workflow
from lab.history import requested, usage
from lab.objects import admitted, dig, holds, labels, manifest, name, nodes, now, released, running

LEADER = pod("leader", fields={"daemon": True})


def reserved(team):
    """The CPUs of each reservation that was admitted. Checks that nothing else was ever queued."""
    assert {labels(each).get("gangway.dev/role") for each in team.history.objects("workloads")} == {"reservation"}
    return [usage(each) for each in team.history.order("workloads", admitted)]


def peak(team):
    return team.history.peak("pods", lambda each: requested(each) * released(each))


def test_two_runs_with_a_daemon_leader_share_a_quota_that_fits_one(team):
    team.queue("main", {"cpu": 4})
    flow = workflow(steps("main", call("leader"), call("work", times=3)), LEADER, pod("work", needs=3), admit="reserve")
    succeeds(team, team.submit(flow), team.submit(flow))
    assert reserved(team) == [4, 4]
    assert peak(team) == 4


@pytest.mark.cluster(
    argo={"executor": {"resources": {"requests": {"cpu": "500m"}}}}, config={"executorRequests": {"cpu": "500m"}}
)
def test_the_peak_counts_limits_sidecars_executors_and_exit_handlers(team):
    sidecar = {
        "sidecars": [{"name": "side", "image": "lab", "command": ["true"], "resources": {"requests": {"cpu": "500m"}}}]
    }
    main = dag("main", call("first", "work"), call("wide", "work", times=4, depends="first"), fields={"parallelism": 2})
    for exit_cpu in (1, 6):
        succeeds(
            team,
            team.submit(
                workflow(
                    main,
                    pod("work", fields=sidecar),
                    pod("leave", cpu=exit_cpu),
                    spec={"onExit": "leave"},
                    admit="reserve",
                )
            ),
        )
    assert reserved(team) == [4, 6.5]


def test_a_stage_is_reserved_only_while_it_runs(team):
    stage = steps("stage", call("leader"), call("work", times=2), admit="reserve")
    run = team.submit(
        workflow(
            steps("main", call("before", "plain"), call("stage"), call("after", "plain")),
            stage,
            LEADER,
            pod("work", needs=2, gang=True),
            pod("plain", hold=True),
        )
    )
    team.finish(team.wait_pods(1, running))
    last = team.wait(lambda: [each for each in team.pods(run, running) if "-plain-" in name(each)], "the last step")
    team.wait(
        lambda: not team.workloads(lambda each: "gangway.dev/role" in labels(each)), "the reservation to be given back"
    )
    team.finish(last)
    succeeds(team, run)
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [1, 3, 1]


def test_steps_take_turns_within_declared_requests(team):
    succeeds(team, team.submit(gang(5, gang=False, seconds=1, run={"requests": "{cpu: 2}"})))
    assert reserved(team) == [2]
    assert peak(team) == 2


def test_steps_go_to_the_admitted_flavors_nodes(team):
    taint = {"key": "pool", "value": "spot", "effect": "NoSchedule"}
    node = team.node("spot", {"cpu": 8}, {"pool": team.namespace}, [taint])
    team.flavor("full", nodeLabels={"pool": "none"})
    team.flavor("spot", nodeLabels={"pool": team.namespace}, tolerations=[taint])
    team.queue("main", flavors={"full": {"cpu": 0}, "spot": {"cpu": 4}})
    succeeds(team, team.submit(gang(2, needs=2, run={"admit": "reserve"})))
    assert {each["spec"]["nodeName"] for each in team.pods()} == {name(node)}


def test_an_admission_check_is_awaited_and_obeyed(team):
    check = team.create(
        manifest(
            "kueue.x-k8s.io/v1beta2",
            "AdmissionCheck",
            team.scoped("check"),
            spec={"controllerName": "example.com/check"},
        )
    )
    active = {"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": now()}
    team.patch(check, {"status": {"conditions": [active]}}, "status")
    team.queue("main", admissionChecksStrategy={"admissionChecks": [{"name": name(check)}]})
    run = team.submit(workflow(pod("work"), admit="reserve"))

    def answer(state, **more):
        (workload,) = team.wait(
            lambda: team.workloads(
                lambda each: (
                    holds(each, "QuotaReserved")
                    and not holds(each, "Evicted")
                    and dig(each, "status", "admissionChecks")
                )
            ),
            "quota",
        )
        verdict = {"name": name(check), "state": state, "message": "", "lastTransitionTime": now()} | more
        team.patch(workload, {"status": {"admissionChecks": [verdict]}}, "status")

    wait_reason(team, run, f"waits for admission check {name(check)}")
    answer("Retry")
    team.wait(lambda: any(holds(each.object, "Evicted") for each in team.history.changes("workloads")), "the eviction")
    assert not team.pods()
    answer("Ready", podSetUpdates=[{"name": "reservation-0", "labels": {"booked": "yes"}}])
    succeeds(team, run)
    assert [labels(each)["booked"] for each in team.pods()] == ["yes"]


@pytest.mark.parametrize("on_eviction", ["fail", "retry"])
def test_a_preempted_reservation_makes_way(team, on_eviction):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(gang(2, hold=True, grace=2, on_eviction=on_eviction, run={"admit": "reserve"}))
    team.wait_pods(2, running)
    urgent = team.submit(workflow(pod("urgent", cpu=2, hold=True), priority=team.priority("high", 100)))
    team.finish(team.wait_pods(1, running, urgent))
    if on_eviction == "fail":
        fails(team, run, "Evicted by Kueue")
    else:
        team.finish(team.wait_pods(2, running, run))
        succeeds(team, run)
    assert peak(team) == 2


def test_a_reservation_grows_for_a_larger_step(team):
    team.queue("main", {"cpu": 4})
    main = steps("main", call("make"), call("work", withParam="{{steps.make.outputs.result}}"))
    flow = workflow(main, pod("make", result="[1, 2, 3, 4]"), pod("work", gang=True, needs=4), admit="reserve")
    runs = [team.submit(flow), team.submit(flow)]
    succeeds(team, *runs)
    assert sorted(reserved(team)) == [1, 1, 4, 4]
    assert "gang work does not fit" in wait_event(team, runs[0], "ReservationTooSmall")


def test_a_step_that_a_daemon_crowds_out_fails(team):
    run = team.submit(
        workflow(steps("main", call("leader"), call("work")), LEADER, pod("work", cpu=2), requests="{cpu: 2}")
    )
    fails(team, run, "cannot grow while its daemon runs")


def test_a_time_limit_holds_inside_a_reservation(team):
    fails(team, team.submit(workflow(pod("work", hold=True, max_exec=2), admit="reserve")), "Ran out of time")


def test_a_suspend_step_reserves_and_resumes_only_itself(team):
    team.queue("main", {"cpu": 0})
    stage = steps("stage", call("book"), call("work", times=2))
    book, approve = template("book", {"suspend": {}}, requests="{cpu: 2}"), template("approve", {"suspend": {}})
    run = team.submit(
        workflow(steps("main", [call("stage"), call("approve")]), stage, book, approve, pod("work", needs=2))
    )
    wait_reason(team, run, "reservation for book")
    team.queue("main", {"cpu": 2})

    def phases():
        return {each["displayName"]: each["phase"] for each in nodes(team.get(run)).values()}

    team.wait(lambda: phases()["stage"] == "Succeeded", "the stage to end")
    assert phases()["approve"] == "Running"
    team.assert_clean()
    team.argo.resume(run)
    succeeds(team, run)
    assert reserved(team) == [2]
    assert len(started(team)) == 2


def test_a_suspend_step_does_not_take_the_quota_that_its_sibling_needs(team):
    team.queue("main", {"cpu": 2})
    book = template("book", {"suspend": {}}, requests="{cpu: 2}")
    prepare = steps("prepare", call("first", "work"), call("second", "work"))
    main = steps("main", [call("book"), call("prepare")], call("work", times=2))
    succeeds(team, team.submit(workflow(main, book, prepare, pod("work"))))
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [1, 1, 2]
