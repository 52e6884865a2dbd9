"""The examples in docs/sdks.md, compiled by the real SDKs, and run."""

import re

import pytest

from flows import by_rank, group_sizes, rank, started, succeeds, wait_reason
from lab.history import usage
from lab.objects import QUEUE, admitted, annotations, controller, labels, load, name, running
from lab.sdks import run_program
from lab.tools import ROOT
from launchers import WITH_JOB_CONTROLLERS
from metaflow_runs import DISK, FOREACH, PARALLEL, deploy, trigger
from pipelines import size

HERA = ROOT / "examples/sdks/hera_gang.py"
KFP = ROOT / "examples/sdks/kfp_gang.py"
NODE_NAME = "workflows.argoproj.io/node-name"


def test_each_snippet_is_a_part_of_the_example_that_it_links_to():
    page = (ROOT / "docs/sdks.md").read_text()
    snippets = re.findall(r"\]\(\.\./(examples/sdks/\w+\.py)\):\n\n```python\n(.*?)```", page, re.DOTALL)
    assert {ROOT / file for file, _ in snippets} == {HERA, FOREACH, PARALLEL, KFP} == set(HERA.parent.glob("*.py"))
    for file, snippet in snippets:
        assert snippet in (ROOT / file).read_text(), file
    assert page.count("```python") == len(snippets)


def test_an_sdk_has_no_network_but_loopback(team, cluster, tmp_path):
    program = tmp_path / "interfaces.py"
    program.write_text("import socket; print(*(name for _, name in socket.if_nameindex()))")
    assert run_program(cluster, team.namespace, program).split() == ["lo"]


def test_a_hera_loop_is_a_gang(team, cluster):
    team.queue("batch", {"cpu": 2})
    run = team.submit(run_program(cluster, team.namespace, HERA))
    wait_reason(team, run, "cpu")
    [workload] = team.workloads()
    assert (workload["spec"]["queueName"], size(workload)) == ("batch", 3)
    assert not started(team)

    team.queue("batch", {"cpu": 3})
    succeeds(team, run)
    assert group_sizes(team) == [3]
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [3]
    assert [annotations(each)[NODE_NAME] for each in by_rank(team.pods())] == [
        f"{name(run)}[0].train({index}:{index})" for index in range(3)
    ]


@pytest.mark.slow
def test_kubeflow_pipelines_keeps_the_label_for_the_pod(team, cluster, tmp_path):
    run_program(cluster, team.namespace, KFP, str(tmp_path / "pipeline.yaml"), part="kfp")
    _, platform = load(tmp_path / "pipeline.yaml")
    executors = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert executors == {"exec-train": {"podMetadata": {"labels": {"gangway.dev/gang": "true"}}}}


def test_a_metaflow_foreach_is_a_gang(team):
    team.queue("main", {"cpu": 5} | DISK)
    deploy(team, FOREACH)
    run = trigger(team, FOREACH)
    wait_reason(team, run, "cpu")
    [workload] = team.wait(lambda: team.workloads(lambda each: size(each) > 1), "the gang to queue")
    assert (workload["spec"]["queueName"], size(workload)) == ("main", 3)
    assert [annotations(each)["metaflow/step_name"] for each in started(team)] == ["start"]

    team.queue("main", {"cpu": 6} | DISK)
    succeeds(team, run)
    assert group_sizes(team) == [3]
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [1, 6, 1, 1]
    members = [each for each in team.pods() if annotations(each)["metaflow/step_name"] == "train"]
    assert sorted(map(rank, members)) == [0, 1, 2]
    for each in members:
        assert f"shards({rank(each)}:{rank(each)}).train" in annotations(each)[NODE_NAME]


def test_a_foreach_that_is_wider_than_max_workers_fails_with_the_cause(team):
    team.queue("main", DISK)
    deploy(team, FOREACH, "--max-workers=2")
    run = team.wait_phase(trigger(team, FOREACH), "Failed", "Error")
    said = [each.get("message", "") for each in run["status"]["nodes"].values()]
    assert any("parallelism" in each for each in said), said
    assert group_sizes(team) == []
    team.assert_clean()


def test_a_flow_says_that_its_queue_has_no_quota_for_disk_space(team):
    team.queue("flows")
    deploy(team, FOREACH, METAFLOW_KUBERNETES_LABELS=f"{QUEUE}=flows")
    run = trigger(team, FOREACH)
    wait_reason(team, run, "ephemeral-storage")
    team.queue("flows", DISK)
    succeeds(team, run)
    assert {each["spec"]["queueName"] for each in team.history.objects("workloads")} == {"flows"}


@WITH_JOB_CONTROLLERS
def test_a_metaflow_parallel_step_queues_as_one_jobset(team):
    team.queue("main", {"nvidia.com/gpu": 2} | DISK)
    deploy(team, PARALLEL)
    run = trigger(team, PARALLEL)
    [workload] = team.wait(lambda: team.workloads(lambda each: size(each) > 1), "the JobSet to queue")
    assert (controller(workload)["kind"], workload["spec"]["queueName"]) == ("JobSet", "main")
    assert {each["name"]: each["count"] for each in workload["spec"]["podSets"]} == {"control": 1, "worker": 2}

    team.queue("main", {"nvidia.com/gpu": 3} | DISK)
    nodes = team.wait_pods(3, lambda each: running(each) and controller(each)["kind"] == "Job")
    # They carry Argo's label for the run, and yet they are not its steps.
    assert [labels(each)["workflows.argoproj.io/workflow"] for each in nodes] == [name(run)] * 3
    assert not any("gangway.dev/managed" in labels(each) for each in nodes)
    team.finish(nodes)
    succeeds(team, run)
    held = [(usage(each), usage(each, "nvidia.com/gpu")) for each in team.history.order("workloads", admitted)]
    assert held == [(1, 0), (6, 3), (1, 0), (1, 0)]
