"""Jobs that steps create."""

import json

import pytest

from lab.history import usage
from lab.objects import QUEUE, admitted, controller, dig, labels, load, merged, name, running, uid
from lab.tools import ROOT
from launchers import WITH_JOB_CONTROLLERS
from pipelines import HOLD, PRIORITY, task_run

POD = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox", "command": ["true"]}]}
JOB = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "child"}, "spec": {"template": {"spec": POD}}}
MPI_JOB = """
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {generateName: mpi-}
spec:
  runPolicy: {cleanPodPolicy: Running}
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec: &pod
          containers: [{name: main, image: busybox, command: ["true"], resources: {requests: {cpu: 1}}}]
    Worker:
      replicas: 1
      template: {metadata: {annotations: {lab/hold: "true"}}, spec: *pod}
"""


def example(file, **resource):
    """Without its own service account, since the tests have it create other kinds too."""
    run = load(ROOT / "examples" / file)[-1]
    del run["spec"]["serviceAccountName"]
    run["spec"]["templates"][0]["resource"] |= resource
    return run


def wait_and_run(team, manifest, kind, once_admitted=lambda: None):
    """The job, which needs two CPUs, waits in the run's queue until that has them. Its launcher needs none of them."""
    team.queue("batch", {"cpu": 1})
    priority = team.priority("high", 100)
    run = team.submit(manifest, labels={PRIORITY: priority})
    [workload] = team.wait(team.workloads, "the job to queue")
    assert (controller(workload)["kind"], workload["spec"]["queueName"]) == (kind, "batch")
    assert workload["spec"]["priority"] == 100
    [launcher] = team.wait_pods(1, running)
    assert controller(launcher)["uid"] == uid(run)

    team.queue("batch", {"cpu": 2})
    once_admitted()
    team.wait_phase(run)
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [2]
    pods = [pod for pod in team.history.objects("pods") if uid(pod) != uid(launcher)]
    assert ["gangway.dev/managed" in labels(pod) for pod in pods] == [False, False]
    team.assert_clean()


def test_a_job_waits_in_its_runs_queue_and_then_runs(team):
    wait_and_run(team, example("job-batch.yaml"), "Job")


def test_status_shows_a_job_under_its_run(team):
    team.queue("batch", {"cpu": 0})
    run = team.submit(example("job-batch.yaml"))
    [workload] = team.wait(team.workloads, "the job to queue")
    assert f"Job {controller(workload)['name']}" in team.gangway("status", name(run)).stdout
    team.queue("batch", {"cpu": 0}, stopPolicy="Hold")
    assert "queue batch is stopped" in team.gangway("status", name(run)).stdout
    team.delete(run)
    team.assert_clean()


@WITH_JOB_CONTROLLERS
def test_a_tfjob_waits_in_its_runs_queue_and_then_runs(team):
    def finish_workers():
        """The operator never counts a worker that ends before it was seen to run, and the step waits for that count."""
        workers = ("status", "replicaStatuses", "Worker", "active")
        team.wait(lambda: dig(team.list("tfjobs")[0], *workers) == 2, "the operator to count its workers")
        team.finish(team.pods(where=lambda each: controller(each)["kind"] == "TFJob"))

    [job] = load(example("job-tfjob.yaml")["spec"]["templates"][0]["resource"]["manifest"])
    job["spec"]["tfReplicaSpecs"]["Worker"]["template"]["metadata"] = {"annotations": HOLD}
    wait_and_run(team, example("job-tfjob.yaml", manifest=json.dumps(job)), "TFJob", finish_workers)


@pytest.mark.slow
@pytest.mark.cluster(controllers=["argo", "mpi-operator"])
def test_an_mpijob_waits_in_its_runs_queue_and_then_runs(team):
    succeeded = "status.replicaStatuses.Launcher.succeeded > 0"
    wait_and_run(team, example("job-tfjob.yaml", manifest=MPI_JOB, successCondition=succeeded), "MPIJob")


@pytest.fixture
def step(team):
    """A running step in the queue `own`, and a client with its pod's token."""
    team.queue("own")
    run = team.submit(task_run(), annotations=HOLD | {QUEUE: "own"})
    [pod] = team.wait_pods(1, running)
    client = team.api.as_user(team.api.token(team.namespace, "default", pod))
    team.wait(lambda: QUEUE in labels(client.create(JOB, team.namespace, dry_run=True)), "Gangway to know the pod")
    yield run, client
    client.close()
    team.finish(pod)
    team.assert_clean()


def test_a_job_without_an_owner_is_known_by_its_makers_token(team, step):
    run, client = step
    job = client.create(JOB, team.namespace)
    assert (labels(job)[QUEUE], labels(job)["gangway.dev/run"]) == ("own", uid(run))
    assert client.warnings == []
    team.wait_phase(job)

    chosen = merged(JOB, {"metadata": {"name": "chosen", "labels": {QUEUE: "main"}}})
    assert labels(client.create(chosen, team.namespace, dry_run=True))[QUEUE] == "main"
    stranger = team.create(merged(JOB, {"metadata": {"name": "stranger"}}), dry_run=True)
    assert QUEUE not in labels(stranger)


@pytest.mark.disposable
@pytest.mark.cluster(
    controllers=["tekton"],
    config={"jobs": [{"group": "example.com", "kind": "Render", "resource": "renders", "framework": "example/render"}]},
)
def test_the_chart_adds_a_kind_and_one_that_kueue_does_not_handle_gets_a_warning(team, step):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Render", "plural": "renders"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    team.api.create(crd | {"metadata": {"name": "renders.example.com"}})
    team.wait(lambda: team.api.serves("renders"), "the kind to be served")

    _, client = step
    job = client.create({"apiVersion": "example.com/v1", "kind": "Render", "metadata": {"name": "r"}}, team.namespace)
    assert labels(job)[QUEUE] == "own"
    [warning] = client.warnings
    assert "add example/render to Kueue's integrations.frameworks" in warning
