"""Writes a case's run for its engine."""

import itertools
import json
from collections.abc import Callable

from lab import Json, furnishings
from lab.objects import merged

from .case import STEP, Case, Mode, Priority, Run, Step
from .furnish import SLOT_QUEUE, Furnished

_CONTAINER = {"image": "busybox", "command": ["true"]}


def manifest_of(case: Case, mode: Mode, scoped: Callable[[str], str], furnished: Furnished) -> Json:
    """The run is named after the mode. `scoped` gives the team's name for a pool or a priority class."""
    settings = {"gangway.dev/admit": {"step": "step", "slot": "run", "reserve": "reserve"}[mode]}
    if mode == "slot" and case.namespace.slot_queue:
        settings["gangway.dev/slot-queue"] = SLOT_QUEUE
    writer = (_Argo if case.run.engine == "argo" else _Tekton)(case.run, scoped, furnished)
    return writer.write() | {
        "metadata": {"name": mode, "annotations": settings, "labels": writer.labels(case.run.priority)}
    }


class _Writer:
    """What both engines spell alike."""

    # How each spells a parameter of the run, and one of the step.
    _VARIABLES: tuple[str, str]

    def __init__(self, run: Run, scoped: Callable[[str], str], furnished: Furnished) -> None:
        self._run, self._scoped, self._furnished = run, scoped, furnished

    def write(self) -> Json:
        raise NotImplementedError

    def labels(self, priority: Priority) -> Json:
        chosen = priority.workload_class
        return {"kueue.x-k8s.io/priority-class": self._scoped(chosen)} if chosen else {}

    def _metadata(self, step: Step) -> Json:
        marks = {STEP: step.name, "lab/seconds": "0.5", "lab/exit": {"": "0", "once": "1,0", "always": "1"}[step.fails]}
        if step.kind == "gang":
            marks |= {"gangway.dev/gang": "true", "lab/needs": str(step.pods)}
        if step.in_one_rack:
            marks["kueue.x-k8s.io/podset-required-topology"] = furnishings.RACK
        return {"annotations": marks, "labels": self.labels(step.priority)}

    def _values(self, step: Step) -> dict[str, str]:
        """What its placement names, by the name of the parameter that may stand for it."""
        pool, taint = step.placement.pool, step.placement.tolerates
        values = {f"pool-{step.name}": pool and self._scoped(pool), f"taint-{step.name}": taint}
        return {key: value for key, value in values.items() if value}

    def _parameters(self, source: str, *steps: Step) -> list[Json]:
        chosen = (step for step in steps if step.placement.variables == source)
        return [{"name": key, "value": value} for step in chosen for key, value in self._values(step).items()]

    def _pod_fields(self, step: Step) -> Json:
        placement, values = step.placement, self._values(step)
        if placement.variables:
            values = {key: self._VARIABLES[placement.variables == "step"] % key for key in values}
        labels = {furnishings.POOL: values.get(f"pool-{step.name}", "")}
        fields: Json = {}
        if placement.by == "selector":
            fields["nodeSelector"] = labels
        elif placement.by:
            fields["affinity"] = furnishings.affinity(labels, "In" if placement.by == "affinity" else "NotIn")
        return fields | self._tolerations(values.get(f"taint-{step.name}", "")) | self._class(step.priority)

    def _class(self, priority: Priority, field: str = "priorityClassName") -> Json:
        return {field: self._scoped(priority.pod_class)} if priority.pod_class else {}

    def _tolerations(self, taint: str) -> Json:
        return {"tolerations": [furnishings.toleration(taint)]} if taint else {}

    def _runtime_class(self, step: Step) -> Json:
        return {"runtimeClassName": self._furnished.runtime_class} if step.runtime_class else {}


class _Argo(_Writer):
    _VARIABLES = ("{{workflow.parameters.%s}}", "{{inputs.parameters.%s}}")

    def write(self) -> Json:
        run = self._run
        body = [step for step in run.steps if step.kind != "exit handler"]
        main: Json = {"name": "main"}
        if run.graph == "dag":
            main["dag"] = {"tasks": [self._call(step) | {"dependencies": list(step.after)} for step in body]}
        else:
            main["steps"] = [list(map(self._call, group)) for _, group in itertools.groupby(body, lambda it: it.after)]
        spec: Json = {"entrypoint": "main", "templates": [main, *map(self._template, run.steps)]}
        for handler in run.steps[len(body) :]:
            spec["onExit"] = "handler"
            spec["templates"].append({"name": "handler", "steps": [[self._call(handler)]]})
        spec["arguments"] = {"parameters": self._parameters("run", *run.steps)}
        spec |= self._tolerations(run.tolerates) | self._class(run.priority, "podPriorityClassName")
        return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": spec}

    def _call(self, step: Step) -> Json:
        call = {"name": step.name, "template": step.name, "arguments": {"parameters": self._parameters("step", step)}}
        return call | ({"withSequence": {"count": str(step.pods)}} if step.pods > 1 else {})

    def _template(self, step: Step) -> Json:
        template = {
            "name": step.name,
            "metadata": self._metadata(step),
            "inputs": {"parameters": [{"name": each["name"]} for each in self._parameters("step", step)]},
            "container": _CONTAINER | {"resources": step.resources},
            **self._pod_fields(step),
        }
        claims = {"resourceClaims": self._furnished.claims[step.devices]} if step.devices else {}
        if patch := self._runtime_class(step) | claims:
            template["podSpecPatch"] = json.dumps(patch)
        if step.second_container:
            template["sidecars"] = [_CONTAINER | {"name": "second"}]
        if step.fails == "once":
            template["retryStrategy"] = {"limit": 1}
        return template | ({"daemon": True} if step.kind == "daemon" else {})


class _Tekton(_Writer):
    # Tekton fills in a pod template from the task's parameters, so those of the run are passed on under the same name.
    _VARIABLES = ("$(params.%s)", "$(params.%s)")

    def write(self) -> Json:
        run = self._run
        parameters = self._parameters("run", *run.steps)
        pipeline = {
            "params": [{"name": each["name"], "type": "string"} for each in parameters],
            "tasks": [self._task(it) | {"runAfter": list(it.after)} for it in run.steps if it.kind != "exit handler"],
            "finally": [self._task(step) for step in run.steps if step.kind == "exit handler"],
        }
        pods = {step.name: self._pod_fields(step) | self._runtime_class(step) for step in run.steps}
        spec = {
            "pipelineSpec": pipeline,
            "params": parameters,
            "taskRunTemplate": {"podTemplate": self._tolerations(run.tolerates) | self._class(run.priority)},
            "taskRunSpecs": [{"pipelineTaskName": task, "podTemplate": pod} for task, pod in pods.items() if pod],
        }
        return {"apiVersion": "tekton.dev/v1", "kind": "PipelineRun", "spec": spec}

    def _task(self, step: Step) -> Json:
        passed_on = [each | {"value": f"$(params.{each['name']})"} for each in self._parameters("run", step)]
        parameters = self._parameters("step", step) + passed_on
        names = [each["name"] for each in parameters] + (["item"] if step.pods > 1 else [])
        containers = [_CONTAINER | {"name": "main", "computeResources": step.resources}]
        containers += [_CONTAINER | {"name": "second"}] if step.second_container else []
        spec = {"metadata": self._metadata(step), "steps": containers}
        spec["params"] = [{"name": each, "type": "string"} for each in names]
        matrix = {"params": [{"name": "item", "value": [str(each) for each in range(step.pods)]}]}
        optional = {"matrix": matrix if step.pods > 1 else None, "retries": 1 if step.fails == "once" else None}
        return merged({"name": step.name, "taskSpec": spec, "params": parameters}, optional)
