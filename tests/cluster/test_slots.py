"""Slots and kept places."""

from collections import Counter

import pytest

from flows import call, next_second, pod, semaphore, started, steps, succeeds, wait_reason, workflow
from lab.objects import annotations, ended, labels, name, nodes, running, uid
from lab.tools import release_of

RUNS = "gangway.dev/runs"
DEPLOY = "example.com/deploy-prod"
RUN_LABEL = "workflows.argoproj.io/workflow"


def under_way(run):
    return bool(nodes(run)) and not ended(run)


def in_line(team):
    return sum("gangway.dev/waiting" in annotations(each) for each in team.list("workflows"))


def test_twenty_runs_take_five_slots_in_order(team):
    team.queue("slots", {RUNS: 5}, queueingStrategy="StrictFIFO", stopPolicy="Hold")
    high = team.priority("high", 10)
    wave = {}
    for index in range(4):
        urgent = {"priority": high} if index == 2 else {}
        for _ in range(5):
            flow = workflow(pod("work", hold=True), admit="run", slot_queue="slots", **urgent)
            wave[name(team.submit(flow))] = index
        team.wait(lambda: in_line(team) == len(wave), "each run to wait for a slot")
        next_second(team)
    assert not team.pods()
    team.queue("slots", {RUNS: 5}, queueingStrategy="StrictFIFO")
    for index in (2, 0, 1, 3):
        pods = team.wait_pods(5, running)
        assert [wave[labels(each)[RUN_LABEL]] for each in pods] == [index] * 5
        team.finish(pods)
    succeeds(team, *team.list("workflows"))
    assert team.history.peak("workflows", under_way) == 5


@pytest.mark.slow
def test_twenty_runs_keep_their_places(team):
    """A step lasts until the engine has queued all that it can, and time is counted in steps."""
    # Kueue 0.17 goes down a BestEffortFIFO line one by one, and gives room that comes free meanwhile to a younger run.
    strategy = "StrictFIFO" if release_of("kueue").startswith("v0.17.") else "BestEffortFIFO"
    team.queue("main", {"cpu": 2}, queueingStrategy=strategy, stopPolicy="Hold")
    four_steps = workflow(
        steps("main", *(call(f"step{index}", "work") for index in range(4))), pod("work", hold=True), keep_place=True
    )

    runs = []
    for _ in range(10):
        runs.extend([team.submit(four_steps), team.submit(four_steps)])
        team.wait(lambda: in_line(team) == len(runs), "their first steps to be in line")
        next_second(team)
    team.queue("main", {"cpu": 2}, queueingStrategy=strategy)
    steps_left = Counter({name(run): 4 for run in runs})

    def settled():
        """The pods come first: once they run, the line can only grow."""
        pods = [each for each in team.list("pods", "workflows.argoproj.io/completed=false") if running(each)]
        is_whole = len(pods) == min(len(steps_left), 2) and in_line(team) == max(len(steps_left) - 2, 0)
        return pods if is_whole else None

    while steps_left:
        pods = team.wait(settled, "every run to have a step running or in line")
        team.finish(pods)
        steps_left -= Counter(labels(each)[RUN_LABEL] for each in pods)
    succeeds(team, *runs)
    order = [labels(each)[RUN_LABEL] for each in started(team)]
    spans = [(order.index(name(run)), len(order) - order[::-1].index(name(run))) for run in runs]
    assert max(sum(first <= at < last for first, last in spans) for at in range(len(order))) <= 8
    assert sum(last for _, last in spans) / len(spans) / len(order) <= 0.7


def test_a_later_step_goes_between_older_and_younger_runs(team):
    team.queue("main", {"cpu": 1})
    two_steps = workflow(
        steps("main", call("first", "free"), call("second", "work")),
        pod("free", cpu=0, hold=True),
        pod("work"),
        keep_place=True,
    )
    blocker = team.submit(workflow(pod("work", hold=True)))
    held = team.wait_pods(1, running)
    runs = []
    for flow in (workflow(pod("work")), two_steps, workflow(pod("work"))):
        next_second(team)
        runs.append(team.submit(flow))
        team.wait_pods(1, run=runs[-1])
    team.finish(team.wait_pods(1, running, runs[1]))
    team.wait(lambda: in_line(team) == 3, "all three to be in line")
    team.finish(held)
    succeeds(team, blocker, *runs)
    assert [labels(each)[RUN_LABEL] for each in started(team)][2:] == [name(run) for run in runs]


def test_one_deploy_per_environment(team):
    team.queue("locks", {DEPLOY: 1, "example.com/deploy-test": 1})
    deploy = pod("deploy", hold=True, slots="{example.com/deploy-{{workflow.parameters.env}}: 1}", slot_queue="locks")

    def submit(env):
        arguments = {"arguments": {"parameters": [{"name": "env", "value": env}]}}
        return team.submit(
            workflow(
                steps("main", call("build"), call("deploy"), call("tell", "build")),
                pod("build"),
                deploy,
                spec=arguments,
            )
        )

    def deploying(each):
        return running(each) and "-deploy-" in name(each)

    first = submit("prod")
    team.wait_pods(1, deploying)
    second, other = submit("prod"), submit("test")
    wait_reason(team, second, f"slot for deploy: waiting for 1 {DEPLOY} in queue locks")
    team.finish(team.wait_pods(2, deploying))
    team.finish(team.wait_pods(1, deploying, second))
    succeeds(team, first, second, other)


def test_scopes_inside_a_reservation_take_turns_on_a_slot(team):
    team.queue("main", {DEPLOY: 1})
    flow = workflow(
        steps("main", call("deploy", times=3)), pod("deploy", seconds=1, slots=f"{{{DEPLOY}: 1}}"), admit="reserve"
    )
    succeeds(team, team.submit(flow), team.submit(flow))
    assert team.history.peak("pods", running) == 1


def test_the_authors_own_suspend_is_kept_and_takes_no_slot(team):
    team.queue("main", {RUNS: 1})
    own = team.submit(workflow(pod("work"), spec={"suspend": True}, admit="run"))
    team.wait_phase(own, "Running")
    other = team.submit(workflow(pod("work", hold=True), admit="run"))
    held = team.wait_pods(1, running)
    assert team.get(own)["spec"]["suspend"]
    assert uid(own) not in {labels(each).get("gangway.dev/run") for each in team.history.objects("workloads")}

    team.argo.resume(own)
    wait_reason(team, own, f"waiting for 1 {RUNS}")
    assert not team.pods(own)
    team.finish(held)
    succeeds(team, own, other)


@pytest.mark.parametrize("gangway", ["up", "down"])
def test_argo_resume_cannot_jump_the_queue(team, cluster, gangway):
    team.queue("main", {RUNS: 0})
    run = team.submit(workflow(pod("work"), admit="run"))
    team.wait(team.workloads, "the slot")
    if gangway == "down":
        cluster.gangway.stop()
    team.argo.resume(run)
    cluster.gangway.start()
    team.wait(lambda: team.get(run)["spec"].get("suspend"), "the hold to be back")
    assert not started(team)
    team.queue("main", {RUNS: 1})
    succeeds(team, run)


MODES = {"slot": {"admit": "run"}, "reservation": {"admit": "reserve"}, "place": {"keep_place": True}}


def begin_each_mode(team, state, spec=None):
    """One run for each mode, each with a later step that it has not reached."""
    room = 3 if state == "running" else 0
    team.queue("main", {RUNS: room, "cpu": room})
    body = [steps("main", call("work"), call("later")), pod("work", hold=True), pod("later")]
    runs = [team.submit(workflow(*body, spec=spec, **values)) for values in MODES.values()]
    if state == "running":
        team.wait_pods(3, running)
    else:
        team.wait(lambda: in_line(team) == 3, "all three to be in line")
    return runs


@pytest.mark.parametrize("state", ["waiting", "running"])
@pytest.mark.parametrize("ending", ["stop", "terminate", "delete", "restart"])
def test_no_ending_leaves_a_slot_reservation_or_place(team, cluster, state, ending):
    runs = begin_each_mode(team, state)
    if ending == "restart":
        cluster.gangway.restart()
        team.queue("main", {RUNS: 3, "cpu": 3})
        held = team.wait_pods(3, running)
        cluster.gangway.stop()
        team.finish(held[:1], 1)
        cluster.gangway.start()
        team.finish(held[1:])
    for run in runs:
        if ending == "delete":
            team.delete(run)
        elif ending != "restart":
            getattr(team.argo, ending)(run)
    for run in runs if ending != "delete" else ():
        team.wait_phase(run, "Failed", "Succeeded")
    team.assert_clean()
    assert not team.workloads(lambda each: "gangway.dev/role" in labels(each))


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param({"synchronization": {"mutexes": [{"name": "door"}]}}, id="mutex"),
        pytest.param({}, id="parallelism", marks=pytest.mark.cluster(argo={"namespaceParallelism": 1})),
    ],
)
def test_a_run_that_argo_puts_off_takes_its_slot_when_its_turn_comes(team, spec):
    team.queue("main", {RUNS: 2})
    first = team.submit(workflow(pod("work", hold=True), spec=spec, admit="run"))
    held = team.wait_pods(1, running)
    second = team.submit(workflow(pod("work"), spec=spec, admit="run"))
    team.wait_phase(second, "Pending")
    wait_reason(team, second, "waits for its engine's lock" if "synchronization" in spec else "waiting for its engine")
    assert not team.workloads(lambda each: labels(each).get("gangway.dev/run") == uid(second))
    team.finish(held)
    succeeds(team, first, second)


def test_a_run_that_loses_its_lock_when_argo_restarts_gives_its_slot_back(team, cluster):
    team.queue("main", {RUNS: 1})
    locked = semaphore(team, 2)
    rival = team.submit(workflow(pod("work", hold=True), spec=locked))
    first = team.submit(workflow(pod("work", hold=True), spec=locked, admit="run"))
    team.wait_pods(2, running)
    second = team.submit(workflow(pod("work"), spec=locked, admit="run"))
    team.wait_phase(second, "Pending")
    team.queue("main", {RUNS: 0})
    team.finish(team.pods(first))
    team.wait_phase(first, "Succeeded")
    wait_reason(team, second, f"1 {RUNS}")

    cluster["argo"].kill()
    semaphore(team, 1)
    cluster["argo"].start()
    team.queue("main", {RUNS: 1})
    team.wait(lambda: not team.get(second)["spec"].get("suspend"), "the run to have its slot")
    team.wait_phase(team.submit(workflow(pod("work"), admit="run")), "Succeeded")
    assert not team.pods(second)
    team.finish(team.pods(rival))
    succeeds(team, rival, first, second)


@pytest.mark.parametrize("ending", ["stop", "terminate"])
@pytest.mark.parametrize(
    "budget", [{"slots": f"{{{DEPLOY}: 1}}"}, {"admit": "reserve", "cpu": 2}], ids=["slot", "reserve"]
)
def test_ending_a_run_does_not_start_a_step_that_waits(team, cluster, ending, budget):
    team.queue("main", {DEPLOY: 0, "cpu": 1})
    run = team.submit(workflow(steps("main", call("deploy")), pod("deploy", **budget)))
    wait_reason(team, run, "queue")
    cluster["argo"].kill()
    getattr(team.argo, ending)(run)
    team.wait(
        lambda: started(team) or "the run is ending" in annotations(team.get(run)).get("gangway.dev/waiting", ""),
        "Gangway to see it before Argo does",
    )
    cluster["argo"].start()
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert not started(team)


def test_a_run_made_from_a_template_is_held(team):
    team.queue("main", {RUNS: 0})
    team.create(workflow(pod("work"), kind="WorkflowTemplate", name="shared", admit="run"))
    run = team.submit(workflow(spec={"workflowTemplateRef": {"name": "shared"}}))
    wait_reason(team, run, f"1 {RUNS}")
    assert not team.pods()
    team.queue("main", {RUNS: 1})
    succeeds(team, run)


def test_a_run_whose_deadline_passes_in_the_queue_ends(team):
    team.queue("main", {RUNS: 0})
    run = team.submit(workflow(pod("work"), spec={"activeDeadlineSeconds": 6}, admit="run"))
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert not started(team)


def test_a_stopped_run_gets_its_exit_handler_without_a_slot(team):
    team.queue("main", {RUNS: 0})
    run = team.submit(workflow(pod("work"), pod("leave"), spec={"onExit": "leave"}, admit="run"))
    team.wait(team.workloads, "the slot")
    team.argo.stop(run)
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert ["-leave-" in name(each) for each in started(team)] == [True]


def test_a_slot_that_is_named_late_is_still_queued(team):
    team.queue("main", {RUNS: 1, DEPLOY: 0, "example.com/outer": 1})
    deploy = pod("deploy", inputs=["env"], slots="{example.com/deploy-{{inputs.parameters.env}}: 1}")
    main = steps("main", call("choose"), call("deploy", args={"env": "{{steps.choose.outputs.result}}"}))
    run = team.submit(workflow(main, pod("choose", result="prod"), deploy, slots="{example.com/outer: 1}"))
    wait_reason(team, run, f"needs 1 {DEPLOY}")
    assert len(started(team)) == 1
    team.queue("main", {RUNS: 1, DEPLOY: 1, "example.com/outer": 1})
    succeeds(team, run)
