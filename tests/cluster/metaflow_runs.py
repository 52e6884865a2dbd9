"""Deploys and triggers the Metaflow examples with Metaflow's own commands."""

import json

from lab.objects import merged
from lab.sdks import run_program
from lab.tools import ROOT

FOREACH = ROOT / "examples/sdks/metaflow_foreach.py"
PARALLEL = ROOT / "examples/sdks/metaflow_parallel.py"
# Metaflow asks for disk space in every step.
DISK = {"ephemeral-storage": "1Ti"}
_NODES = {"num-parallel": 3, "task-id-entropy": "a1b2c3"}
# By step, what Metaflow's code in the pod would report to Argo, besides the task's ID.
_OUTPUTS = {
    FOREACH: {"start": {"num-splits": [0, 1, 2], "split-cardinality": 3}},
    PARALLEL: {"start": {"num-splits": [0], "split-cardinality": 1} | _NODES, "train": _NODES},
}


def deploy(team, flow, *options, **env):
    """The pods of a JobSet run until the test ends them, and all others end at once.

    What Metaflow has deployed is changed only by annotations for the stand-in kubelet.
    """
    env |= {"METAFLOW_KUBERNETES_ANNOTATIONS": "lab/hold=true"}
    run_program(team.cluster, team.namespace, flow, "argo-workflows", "create", *options, **env)
    [deployed] = team.list("workflowtemplates")

    def with_outputs(template):
        declared = {each["name"] for each in template.get("outputs", {}).get("parameters", [])}
        outputs = {"task-id": f"t-{template['name']}"} if "task-id" in declared else {}
        outputs |= _OUTPUTS[flow].get(template["name"], {})
        assert outputs.keys() <= declared
        return merged(
            template, {"metadata": {"annotations": {"lab/outputs": json.dumps(outputs), "lab/hold": "false"}}}
        )

    templates = deployed["spec"]["templates"]
    annotated = [with_outputs(each) if {"container", "resource"} & each.keys() else each for each in templates]
    return team.patch(deployed, {"spec": {"templates": annotated}})


def trigger(team, flow):
    run_program(team.cluster, team.namespace, flow, "argo-workflows", "trigger")
    [run] = team.list("workflows")
    return run
