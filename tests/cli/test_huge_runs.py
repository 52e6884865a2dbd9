"""Runs past each limit get an answer that names it, under a cap on memory and on processor time."""

import json
import subprocess

import pytest

import pipelines
from flows import call, dag, pod, steps, workflow
from lab.objects import manifest
from lab.tools import gangway_binary

CAPS = ["prlimit", f"--as={1 << 30}", "--cpu=20"]
RESERVED = {"admit": "reserve", "queue": "main"}


def too_many_tasks():
    return workflow(dag("main", *(call(f"t{each}", "work") for each in range(50_001))), pod("work"), **RESERVED)


def long_loop():
    return workflow(steps("main", call("work", times=10**9)), pod("work"), **RESERVED)


def loops_in_loops():
    levels = [steps(f"l{each}", call(f"l{each + 1}", times=100)) for each in range(9)]
    return workflow(*levels, pod("l9"), **RESERVED)


def calls_that_double():
    levels = [steps(f"l{each}", [call(side, f"l{each + 1}") for side in "ab"]) for each in range(60)]
    return workflow(*levels, pod("l60"), **RESERVED)


def parameter_that_doubles():
    twice = {"text": "{{inputs.parameters.text}}" * 2}
    levels = [steps(f"l{each}", call(f"l{each + 1}", args=twice), inputs=["text"]) for each in range(60)]
    return workflow(steps("main", call("l0", args={"text": "a"})), *levels, pod("l60", inputs=["text"]), **RESERVED)


def deep_nesting():
    return workflow(*(steps(f"l{each}", call(f"l{each + 1}")) for each in range(5000)), pod("l5000"), **RESERVED)


def pipeline_run(tasks):
    return manifest("tekton.dev/v1", "PipelineRun", "huge", spec={"pipelineSpec": {"tasks": tasks}})


def too_many_pipeline_tasks():
    return pipeline_run([{"name": f"t{each}", "taskRef": {"name": "work"}} for each in range(50_001)])


def wide_matrix():
    values = [str(each) for each in range(100)]
    matrix = {"params": [{"name": each, "value": values} for each in "abcde"]}
    return pipeline_run([pipelines.task("work") | {"matrix": matrix}])


def parameter_in_many_items():
    task = pipelines.task("work") | {"params": [{"name": "list", "value": ["$(params.long)"] * 5000}]}
    run = pipeline_run([task])
    run["spec"]["params"] = [{"name": "long", "value": "x" * 200_000}]
    return run


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (too_many_tasks, "the limit is 50000"),
        (too_many_pipeline_tasks, "the limit is 50000"),
        (long_loop, "50000 steps"),
        (loops_in_loops, "50000 steps"),
        (calls_that_double, "50000 steps"),
        (wide_matrix, "50000 steps"),
        (parameter_that_doubles, "16 MiB of variables"),
        (parameter_in_many_items, "16 MiB of variables"),
        (deep_nesting, "128 levels of templates"),
    ],
)
def test_a_submission_is_told_the_limit(make, limit):
    command = [*CAPS, gangway_binary(), "review", "-"]
    result = subprocess.run(command, input=json.dumps(make()), capture_output=True, text=True, check=False)
    response = json.loads(result.stdout)["response"]
    assert limit in " ".join([response.get("status", {}).get("message", ""), *response.get("warnings", [])])


def test_plan_holds_one_huge_run_at_a_time():
    runs = "\n---\n".join([json.dumps(workflow(steps("main", call("work", times=49_000)), pod("work")))] * 15)
    result = subprocess.run([*CAPS, gangway_binary(), "plan", "-"], input=runs, capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("Peak demand")) == (0, 15), result.stderr
