"""Runs of any number of tasks, in the shapes that large runs have. The same arguments always give the same run."""

import random
from collections.abc import Callable

from lab import Json
from lab.objects import manifest

_LAYER_WIDTH, _LOOP_LENGTH, _MOST_DEPENDENCIES = 50, 100, 3
_REQUESTS = {
    "small": {"cpu": "1", "memory": "1Gi"},
    "wide": {"cpu": "4", "memory": "2Gi"},
    "deep": {"cpu": "500m", "memory": "8Gi"},
}


def _in_chain(task: int) -> range:
    return range(max(0, task - 1), task)


def _in_layers(task: int) -> range:
    first = task - task % _LAYER_WIDTH
    return range(max(0, first - _LAYER_WIDTH), first)


# For each shape of graph: the tasks from which a task's dependencies are drawn.
_CANDIDATES: dict[str, Callable[[int], range]] = {"a chain": _in_chain, "layers": _in_layers, "a random DAG": range}
LOOPS = "nested loops"
SHAPES = (*_CANDIDATES, LOOPS)


def _draw(shape: str, count: int) -> list[tuple[str, str, list[str]]]:
    """Each task's name, template and dependencies."""
    chance = random.Random(1)
    tasks = []
    for task in range(count):
        candidates = _CANDIDATES[shape](task)
        earlier = chance.sample(candidates, min(len(candidates), _MOST_DEPENDENCIES))
        tasks.append((f"t{task}", chance.choice(list(_REQUESTS)), [f"t{each}" for each in earlier]))
    return tasks


def _container(template: str, resources: str) -> Json:
    return {"image": "lab", "command": ["true"], resources: {"requests": _REQUESTS[template]}}


def _metadata(reserve: bool) -> Json:
    return {"labels": {"gangway.dev/admit": "reserve"} if reserve else {}}


def workflow(run: str, shape: str, count: int, reserve: bool = False) -> Json:
    def loop(template: str, length: int) -> list[Json]:
        return [{"name": template, "template": template, "withSequence": {"count": str(length)}}]

    graphs: list[Json]
    if shape == LOOPS:
        graphs = [
            {"name": "main", "steps": [loop("inner", count // _LOOP_LENGTH)]},
            {"name": "inner", "steps": [loop("small", _LOOP_LENGTH // 2), loop("wide", _LOOP_LENGTH // 2)]},
        ]
    else:
        tasks = [{"name": task, "template": each, "dependencies": after} for task, each, after in _draw(shape, count)]
        graphs = [{"name": "main", "dag": {"tasks": tasks}}]
    steps = [{"name": each, "container": _container(each, "resources")} for each in _REQUESTS]
    spec = {"entrypoint": "main", "templates": graphs + steps}
    return manifest("argoproj.io/v1alpha1", "Workflow", run, metadata=_metadata(reserve), spec=spec)


def pipeline_run(run: str, shape: str, count: int, reserve: bool = False) -> Json:
    """Tekton cannot nest loops, so it has a matrix of two parameters in their place."""

    def task(name: str, template: str, after: list[str]) -> Json:
        return {"name": name, "runAfter": after, "taskSpec": {"steps": [_container(template, "computeResources")]}}

    if shape == LOOPS:
        values = [str(each) for each in range(10)]
        matrix = {"matrix": {"params": [{"name": each, "value": values} for each in "ab"]}}
        tasks = [task(*each) | matrix for each in _draw("a chain", count // len(values) ** 2)]
    else:
        tasks = [task(*each) for each in _draw(shape, count)]
    spec = {"pipelineSpec": {"tasks": tasks}}
    return manifest("tekton.dev/v1", "PipelineRun", run, metadata=_metadata(reserve), spec=spec)
