"""Runs in which a step creates a job, one for each kind of job."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from flows import call, pod, steps, template, workflow
from metaflow_runs import PARALLEL, deploy, trigger

GPU = "nvidia.com/gpu"
# One cluster for all tests that need either controller.
WITH_JOB_CONTROLLERS = pytest.mark.cluster(controllers=["argo", "jobset", "training-operator"])


def held_pod(container="main", gpus=0):
    """A pod template. As is usual, its GPUs are only in its limits."""
    resources = {"requests": {"cpu": 1}, "limits": {GPU: gpus} if gpus else {}}
    containers = [{"name": container, "image": "busybox", "command": ["true"], "resources": resources}]
    return {
        "metadata": {"annotations": {"lab/hold": "true"}},
        "spec": {"restartPolicy": "Never", "containers": containers},
    }


def job_spec(pods, gpus=0):
    """With no retries, so that a stopped pod would fail the job if it counted as a failure."""
    return {"parallelism": pods, "completions": pods, "backoffLimit": 0, "template": held_pod(gpus=gpus)}


def starts_run(child, title, waits=True):
    """A template `start`, which creates the run `child`."""
    resource = {"action": "create", "setOwnerReference": True}
    resource["manifest"] = json.dumps(child | {"metadata": child["metadata"] | {"name": title}})
    return template(
        "start", {"resource": resource | ({"successCondition": "status.phase == Succeeded"} if waits else {})}
    )


def created_by_a_step(api_version, kind, spec, success, failure):
    def submit(team, own_labels):
        job = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "train", "labels": own_labels}}
        resource = {
            "action": "create",
            "setOwnerReference": True,
            "successCondition": success,
            "failureCondition": failure,
            "manifest": json.dumps(job | {"spec": spec}),
        }
        launch = template("launch", {"resource": resource})
        return team.submit(workflow(steps("main", call("launch"), call("report")), launch, pod("report")))

    return submit


def created_by_metaflow(team, own_labels):
    pairs = ",".join(f"{key}={value}" for key, value in own_labels.items())
    deploy(team, PARALLEL, METAFLOW_KUBERNETES_LABELS=pairs)
    return trigger(team, PARALLEL)


@dataclass(frozen=True)
class Launcher:
    """A run whose job has three pods, which run until the test ends them. A step follows the job."""

    kind: str
    gpus: int
    # Takes the team and the job's own labels, and returns the run.
    submit: Callable


# Where a kind has several pod templates, only the last asks for GPUs.
JOB = Launcher(
    "Job", 3, created_by_a_step("batch/v1", "Job", job_spec(3, gpus=1), "status.succeeded > 2", "status.failed > 0")
)
JOBSET = Launcher(
    "JobSet",
    2,
    created_by_a_step(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        {
            "replicatedJobs": [
                {"name": "leader", "template": {"spec": job_spec(1)}},
                {"name": "workers", "template": {"spec": job_spec(2, gpus=1)}},
            ]
        },
        "status.terminalState == Completed",
        "status.terminalState == Failed",
    ),
)
PYTORCH_JOB = Launcher(
    "PyTorchJob",
    2,
    created_by_a_step(
        "kubeflow.org/v1",
        "PyTorchJob",
        {
            "pytorchReplicaSpecs": {
                "Master": {"replicas": 1, "restartPolicy": "Never", "template": held_pod("pytorch")},
                "Worker": {"replicas": 2, "restartPolicy": "Never", "template": held_pod("pytorch", gpus=1)},
            }
        },
        "status.replicaStatuses.Master.succeeded > 0",
        "status.replicaStatuses.Master.failed > 0",
    ),
)
METAFLOW = Launcher("JobSet", 3, created_by_metaflow)
