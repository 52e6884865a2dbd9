"""`gangway move`. tests/cli/edit/move_test.cpp has every setting that can win over it."""

import pytest

from flows import call, gang, gated, pod, steps, succeeds, workflow
from lab import furnishings
from lab.objects import QUEUE, admitted, holds, labels, name, running
from members import member_of
from pipelines import HOLD, PRIORITY, pipeline_run, task

RUNS = {"argo": gang(2), "tekton": pipeline_run(task("work"))}


def move(team, run, *args):
    result = team.gangway("move", name(run), *args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def open_workloads(team):
    return team.workloads(lambda each: not holds(each, "Finished") and "deletionTimestamp" not in each["metadata"])


def wait_queued(team, queue, priority=0):
    def places():
        return [(each["spec"]["queueName"], each["spec"]["priority"]) for each in open_workloads(team)]

    team.wait(lambda: places() == [(queue, priority)], f"one Workload in {queue}")


@pytest.mark.parametrize("admit", ["step", "run", "reserve"])
@pytest.mark.parametrize("engine", RUNS)
def test_what_waits_has_followed_when_it_returns(team, engine, admit):
    for queue in ("main", "other"):
        team.queue(queue, {"cpu": 0, "gangway.dev/runs": 0})
    high = team.priority("high", 100)
    run = team.submit(RUNS[engine], labels={"gangway.dev/admit": admit})
    wait_queued(team, "main")

    said = move(team, run, "--queue", "other", "--priority-class", high)
    assert said == f"{run['kind']} {name(run)} moved to queue other and priority class {high}\n"
    assert {(each["spec"]["queueName"], each["spec"]["priority"]) for each in open_workloads(team)} <= {("other", 100)}
    queued = [labels(each) for each in team.pods(run, gated) if "deletionTimestamp" not in each["metadata"]]
    assert {(each[QUEUE], each[PRIORITY]) for each in queued if "kueue.x-k8s.io/managed" in each} <= {("other", high)}
    wait_queued(team, "other", 100)

    team.queue("other", {"gangway.dev/runs": 1})
    succeeds(team, run)
    assert {each["spec"]["queueName"] for each in team.history.order("workloads", admitted)} == {"other"}


def test_what_has_quota_stays_where_it_is(team):
    team.queue("main", {"cpu": 1})
    team.queue("other")
    run = team.submit(pipeline_run(task("work", HOLD, over=2)))
    team.wait_pods(1, running)
    team.wait(lambda: len(open_workloads(team)) == 2, "both to be queued")
    assert "what already has quota stays" in move(team, run, "--queue", "other")
    pods = team.wait_pods(2, running)
    assert sorted(labels(each)[QUEUE] for each in pods) == ["main", "other"]
    team.finish(pods)
    succeeds(team, run)


def test_a_move_that_would_not_count_changes_nothing(team):
    team.queue("main", {"cpu": 0})
    team.queue("other", {"cpu": 0})
    high = team.priority("high", 100)
    run = team.submit(workflow(steps("main", call("first"), call("last")), pod("first"), pod("last", queue="main")))
    team.wait_pods(1, gated)
    config = team.cluster.folder / f"{team.namespace}-config.yaml"
    config.write_text(f"rules: [{{match: {{template: first}}, set: {{{PRIORITY}: low}}, enforce: true}}]")

    for args, cause in [
        (["--queue", "other", "--priority-class", high], f"template last has its own {QUEUE}: main"),
        (["--queue", "absent"], "has no LocalQueue absent"),
        (["--priority-class", "absent"], "there is no WorkloadPriorityClass absent"),
        (["--priority-class", high, "--config", config], f"rules[0] of Gangway's config enforces {PRIORITY}: low"),
    ]:
        result = team.gangway("move", name(run), *args)
        assert result.returncode == 1 and cause in result.stderr, result.stderr
        assert not labels(team.get(run)).keys() & {QUEUE, PRIORITY}


def test_a_reservation_is_not_moved_to_a_queue_that_would_refuse_it(team):
    team.queue("main", {"cpu": 0})
    furnishings.racks(team, "racks", 1, 1, {"cpu": 1})
    team.queue("other", flavors={"racks": {}})
    run = team.submit(workflow(pod("work"), admit="reserve"))
    wait_queued(team, "main")
    result = team.gangway("move", name(run), "--queue", "other")
    assert result.returncode == 1 and "the reservation for the run would be refused" in result.stderr, result.stderr
    assert QUEUE not in labels(team.get(run))


@pytest.mark.parametrize("admit", ["step", "run"])
def test_a_paused_run_resumes_in_its_new_queue(team, admit):
    team.queue("main", {"cpu": 0, "gangway.dev/runs": 0})
    team.queue("other", {"gangway.dev/runs": 1})
    run = team.submit(gang(2, run={"admit": admit}))
    wait_queued(team, "main")
    assert team.gangway("pause", name(run)).returncode == 0
    move(team, run, "--queue", "other")
    assert team.gangway("resume", name(run)).returncode == 0
    succeeds(team, run)


def test_a_move_names_what_has_not_followed_and_is_finished_later(team):
    team.queue("main", {"cpu": 0})
    team.queue("other")
    run = team.submit(workflow(pod("work")))
    wait_queued(team, "main")
    [waiting] = team.pods()
    team.cluster.gangway.stop()
    result = team.gangway("move", name(run), "--queue", "other", "--timeout", "1s")
    assert result.returncode == 1 and f"have not followed: pod {name(waiting)}, Workload" in result.stderr, (
        result.stderr
    )
    team.cluster.gangway.start()
    succeeds(team, run)


def test_someone_who_can_read_only_runs_and_pods_may_move_them(team):
    team.queue("main", {"cpu": 0})
    team.queue("other")
    run = team.submit(workflow(pod("work", hold=True)))
    wait_queued(team, "main")
    said = move(team, run, "--queue", "other", f"--kubeconfig={member_of(team, 'patch')}")
    assert "its Workloads could not be checked" in said
    assert [labels(each)[QUEUE] for each in team.wait_pods(1, running)] == ["other"]
