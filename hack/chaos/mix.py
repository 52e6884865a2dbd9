"""The runs: one shape for each way in which Gangway queues, with sizes, times and settings drawn from a seed."""

import json
from collections.abc import Callable, Iterator
from random import Random

from lab import Json
from lab.furnishings import toleration
from lab.objects import merged

from .checker import FAMILY, GANG, ROLE, SIZE, SLOT
from .key_checker import KEY, KEYED, LIMIT, ON_CONFLICT

RUNS = "gangway.dev/runs"
# The key of the taint that the runs tolerate by themselves.
TAINT = "example.com/spot"

_CONTAINER = {"image": "lab", "command": ["true"]}


def _ours(**settings: str) -> Json:
    return {f"gangway.dev/{key.replace('_', '-')}": value for key, value in settings.items()}


def _member(size: int, gang: str = "true") -> Json:
    return _ours(gang=gang) | {GANG: "work", SIZE: str(size)}


def _pod(name: str, marks: Json, cpu: int | str = 1, **fields: object) -> Json:
    container = _CONTAINER | {"resources": {"requests": {"cpu": cpu}}}
    return {"name": name, "metadata": {"annotations": marks}, "container": container, **fields}


def _call(template: str, times: int = 0, **fields: object) -> Json:
    return {"name": template, "template": template, **({"withSequence": {"count": times}} if times else {}), **fields}


def _steps(name: str, *groups: list[Json]) -> Json:
    return {"name": name, "steps": list(groups)}


def _workflow(*templates: Json, **settings: str) -> Json:
    spec = {"entrypoint": templates[0]["name"], "templates": list(templates)}
    metadata = {"annotations": _ours(**settings)}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": metadata, "spec": spec}


def _task(name: str, marks: Json, times: int = 0, **fields: object) -> Json:
    step = _CONTAINER | {"name": "main", "computeResources": {"requests": {"cpu": 1}}}
    spec: Json = {"metadata": {"annotations": marks}, "steps": [step]}
    if not times:
        return {"name": name, "taskSpec": spec, **fields}
    matrix = {"params": [{"name": "item", "value": [str(each) for each in range(times)]}]}
    return {
        "name": name,
        "taskSpec": spec | {"params": [{"name": "item", "type": "string"}]},
        "matrix": matrix,
        **fields,
    }


def _pipeline(*tasks: Json, **settings: str) -> Json:
    metadata, spec = {"annotations": _ours(**settings)}, {"pipelineSpec": {"tasks": list(tasks)}}
    return {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "metadata": metadata, "spec": spec}


def gang(size: int, marks: Json, **fields: object) -> Json:
    return _workflow(_steps("main", [_call("work", size)]), _pod("work", _member(size) | marks, 1, **fields))


def tolerant(run: Json) -> Json:
    fields = {"tolerations": [toleration(TAINT)]}
    return merged(run, {"spec": fields if run["kind"] == "Workflow" else {"taskRunTemplate": {"podTemplate": fields}}})


def probe() -> Json:
    return _workflow(_pod("probe", {}, 0))


def urgent(priority: str, pods: int, cpu: str) -> Json:
    run = tolerant(_workflow(_steps("main", [_call("work", pods)]), _pod("work", {"lab/seconds": "1"}, cpu)))
    return merged(run, {"metadata": {"labels": {"kueue.x-k8s.io/priority-class": priority}}})


def _staged(size: int, marks: Json, **settings: str) -> Json:
    main = _steps("main", [_call("first")], [_call("work", size)])
    return _workflow(main, _pod("first", marks), _pod("work", _member(size) | marks), **settings)


def _narrowing(size: int, marks: Json) -> Json:
    """Its reservation has more than the last step needs."""
    main = _steps("main", [_call("work", size)], [_call("last")])
    return _workflow(main, _pod("work", _member(size) | marks), _pod("last", marks), admit="reserve")


def _sized_at_run_time(size: int, marks: Json, graph: str) -> Json:
    work = _call("work", withParam=f"{{{{{graph}.list.outputs.result}}}}")
    tasks = {"name": "main", "dag": {"tasks": [_call("list"), work | {"depends": "list"}]}}
    main = tasks if graph == "tasks" else _steps("main", [_call("list")], [work])
    lister = _pod("list", {"lab/result": json.dumps(list(range(size)))})
    return _workflow(main, lister, _pod("work", _member(size) | marks))


def _loop_above(size: int, marks: Json) -> Json:
    item = _steps("item", [_call("work")])
    return _workflow(_steps("main", [_call("item", size)]), item, _pod("work", _member(size) | marks))


def _layer(size: int, marks: Json) -> Json:
    marks = _member(size, "layer") | marks
    main = _steps("main", [_call("leader"), _call("work", size - 1)])
    return _workflow(main, _pod("leader", marks, 2), _pod("work", marks))


def _matrix(size: int, marks: Json, **settings: str) -> Json:
    return _pipeline(_task("first", marks), _task("work", _member(size) | marks, size, runAfter=["first"]), **settings)


def _sweep(size: int, marks: Json) -> Json:
    """Its steps do not all fit, so they hand on their seats."""
    return _workflow(_steps("main", [_call("work", 4 * size)]), _pod("work", marks, 2))


def _under_key(marks: Json) -> Json:
    return marks | {FAMILY: "{{workflow.name}}"}


def _with_daemon(size: int, marks: Json) -> Json:
    """It waits for a gang while it holds the key, and its daemon holds quota."""
    main = _steps("main", [_call("serve")], [_call("deploy")], [_call("work", size)])
    serve, deploy = _pod("serve", {ROLE: "daemon"}, daemon=True), _pod("deploy", _under_key(marks))
    return _workflow(main, serve, deploy, _pod("work", _member(size) | marks), concurrency_key=_KEY)


def _keyed_slot(_size: int, marks: Json) -> Json:
    """It waits for a slot while it holds the key."""
    return _workflow(_pod("deploy", _under_key(marks)), concurrency_key=_KEY, admit="run")


def _maker(_size: int, marks: Json) -> Json:
    """Its child waits for the key on a borrowed slot, which closes a circle with the runs above."""
    deploy = _pod("deploy", marks | {FAMILY: "child of {{workflow.name}}"})
    child = merged(tolerant(_workflow(deploy, concurrency_key=_KEY)), {"metadata": {"name": "{{workflow.name}}-child"}})
    outcomes = {
        "successCondition": "status.phase == Succeeded",
        "failureCondition": "status.phase == Failed,status.phase == Error",
    }
    resource = {"action": "create", "setOwnerReference": True, "manifest": json.dumps(child)} | outcomes
    start = {"name": "start", "metadata": {"annotations": {ROLE: "launcher"}}, "resource": resource}
    return _workflow(_steps("main", [_call("first")], [_call("start")]), _pod("first", marks), start, admit="run")


_KEY = "staging"
_FAILS_ONCE = {"lab/exit": "1,0"}
_RETRIES = {"limit": 3, "retryPolicy": "Always"}
# Each takes a gang's size, and annotations for the run's pods.
SHAPES: dict[str, Callable[[int, Json], Json]] = {
    "step": lambda _, marks: _workflow(_pod("work", marks)),
    "sweep": _sweep,
    "gang": gang,
    "param": lambda size, marks: _sized_at_run_time(size, marks, "steps"),
    "dag": lambda size, marks: _sized_at_run_time(size, marks, "tasks"),
    "loop": _loop_above,
    "layer": _layer,
    "slot": lambda size, marks: _staged(size, marks | {SLOT: RUNS}, admit="run"),
    "reserve": lambda size, marks: _staged(size, marks, admit="reserve"),
    "narrowing": _narrowing,
    "place": lambda size, marks: _staged(size, marks, keep_place="true"),
    "retry": lambda size, marks: gang(size, marks | _FAILS_ONCE, retryStrategy=_RETRIES),
    "rejoin": lambda size, marks: gang(size, marks | _ours(on_member_failure="continue"), retryStrategy=_RETRIES),
    "fail": lambda size, marks: gang(size, marks | {"lab/exit": "1"}),
    "daemon": _with_daemon,
    "keyed-slot": _keyed_slot,
    "maker": _maker,
    "tekton": _matrix,
    "tekton-sweep": lambda size, marks: _pipeline(_task("work", marks, 4 * size)),
    "tekton-retry": lambda size, marks: _pipeline(_task("work", _member(size) | marks | _FAILS_ONCE, size, retries=2)),
    "tekton-slot": lambda size, marks: _matrix(size, marks | {SLOT: RUNS}, admit="run"),
    "tekton-reserve": lambda size, marks: _matrix(size, marks, admit="reserve"),
}


def runs(random: Random) -> Iterator[Json]:
    """Endless. Every shape comes once before any comes again."""
    number = 0
    while True:
        for shape in random.sample(list(SHAPES), len(SHAPES)):
            number += 1
            marks = {"lab/seconds": str(random.randint(1, 5))} | random.choice([{}, {}, _ours(on_eviction="fail")])
            # Some save their work on SIGTERM and exit with 0, and some take their time.
            marks |= {"lab/on-term": random.choice(["0", "143"]), "lab/grace": random.choice(["0", "0", "3"])}
            yield merged(SHAPES[shape](random.randint(2, 3), marks), {"metadata": {"name": f"{shape}-{number}"}})


def keyed(title: str, key: str, limit: int, random: Random) -> Json:
    """A run that contends for `key`, as a whole or with one step, as the key's name says."""
    on_conflict = random.choice(["queue", "queue", "replace", "cancel", "skip"])
    terms = _ours(concurrency_key=f"refs/heads/ü/{key}", concurrency_limit=str(limit), on_conflict=on_conflict)
    of_run = key.startswith("run")
    build = {"lab/seconds": str(random.randint(0, 4))} | ({KEYED: "true"} if of_run else {})
    deploy = {"lab/seconds": str(random.randint(1, 3)), "lab/grace": random.choice(["0", "2"]), KEYED: "true"}
    deploy |= {} if of_run else terms
    if random.random() < 0.5:
        run = _workflow(
            _steps("main", [_call("build")], [_call("deploy")]), _pod("build", build), _pod("deploy", deploy)
        )
    else:
        run = _pipeline(_task("build", build), _task("deploy", deploy, runAfter=["build"]))
    notes = {KEY: key, LIMIT: str(limit), ON_CONFLICT: on_conflict}
    return merged(run, {"metadata": {"name": title, "annotations": notes | (terms if of_run else {})}})
