"""Large runs, and namespaces whose runs Gangway does not keep."""

from flows import call, dag, gang, gated, group_sizes, pod, steps, succeeds, workflow
from lab.objects import admitted, annotations, merged, name, running

OFF = {"gangway.dev/enabled": None}


def set_labels(team, labels):
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": labels}})


def test_a_large_run_is_reserved_and_run(team):
    """Argo skips most of its tasks, which Gangway cannot know beforehand."""
    team.queue("main", {"cpu": 1000})
    rest = [call(f"t{each}", "work", depends="first.Failed") for each in range(600)]
    tasks = call("first", "work"), call("train", times=3, depends="first"), *rest
    run = team.submit(workflow(dag("main", *tasks), pod("work", hold=True), pod("train", gang=True), admit="reserve"))
    [first] = team.wait_pods(1, running)
    [reservation] = team.workloads(admitted)
    assert sum(each["count"] for each in reservation["spec"]["podSets"]) >= 603
    team.finish(first)
    succeeds(team, run)


def test_a_run_from_before_its_namespace_opted_in_gets_its_gang(make_team):
    team = make_team(None, OFF)
    templates = steps("main", call("first"), call("train", times=3)), pod("first", hold=True), pod("train", gang=True)
    run = team.submit(workflow(*templates))
    [first] = team.wait_pods(1, running)
    set_labels(team, {"gangway.dev/enabled": "true"})
    probe = merged(workflow(pod("work"), name="probe"), {"metadata": {"labels": {"gangway.dev/admit": "run"}}})
    team.wait(lambda: "gangway.dev/held" in annotations(team.create(probe, dry_run=True)), "the hooks to be called")
    team.finish(first)
    succeeds(team, run)
    assert group_sizes(team) == [3]


def test_a_restart_finds_what_waits_in_a_namespace_that_has_opted_out(cluster, make_team):
    team = make_team({"cpu": 0})
    run = team.submit(gang(3))
    team.wait_pods(3, gated)
    team.wait(team.workloads, f"the Workload of {name(run)}")
    cluster.gangway.stop()
    set_labels(team, OFF)
    cluster.gangway.start()
    team.queue("main", {"cpu": 3})
    succeeds(team, run)
