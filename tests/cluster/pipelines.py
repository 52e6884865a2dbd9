"""Tekton objects for tests, and readers for what comes of them."""

from lab.behaviour import command
from lab.objects import annotations, condition, labels

GANG = {"gangway.dev/gang": "true"}
HOLD = {"lab/hold": "true"}
PRIORITY = "kueue.x-k8s.io/priority-class"
STEP = {"name": "main", "image": "busybox", "command": ["true"], "computeResources": {"requests": {"cpu": "1"}}}


def tekton(kind, spec, **metadata):
    return {"apiVersion": "tekton.dev/v1", "kind": kind, "metadata": metadata, "spec": spec}


def step(name, settings):
    """One that needs a CPU, and does on a real kubelet what the task's annotations tell the stand-in."""
    return STEP | {"name": name, "command": command(settings, f"step-{name}")}


def task(name, settings=None, over=None, steps=("main",), **fields):
    """A pipeline's task that needs one CPU. `over` is a matrix of one parameter: a number of items, or its value."""
    spec = {"metadata": {"annotations": settings or {}}, "results": fields.pop("results", [])}
    spec["steps"] = [step(each, settings or {}) for each in steps]
    if over is not None:
        value = [str(index) for index in range(over)] if isinstance(over, int) else over
        spec["params"] = [{"name": "item", "type": "string"}]
        fields["matrix"] = {"params": [{"name": "item", "value": value}], "include": fields.pop("include", [])}
    return {"name": name, "taskSpec": spec, **fields}


def pipeline_run(*tasks, last=(), **spec):
    return tekton("PipelineRun", {"pipelineSpec": {"tasks": list(tasks), "finally": list(last)}, **spec})


def task_run(**spec):
    return tekton("TaskRun", {"taskSpec": {"steps": [STEP]}, **spec})


def task_of(obj):
    return labels(obj)["tekton.dev/pipelineTask"]


def outcome(run):
    return condition(run, "Succeeded")


def started(run):
    return "startTime" in run.get("status", {})


def size(workload):
    return sum(each["count"] for each in workload["spec"]["podSets"])


def rank(pod):
    return int(annotations(pod)["gangway.dev/rank"]), int(annotations(pod)["gangway.dev/size"])


def wait_said(team, run, words):
    """Waits until the run's annotation gives this reason for waiting."""
    team.wait(lambda: words in annotations(team.get(run)).get("gangway.dev/waiting", ""), f"the run to say {words!r}")
