"""A job that a step creates is its run's, whatever its kind. Each kind runs under its own controller."""

import contextlib
import json

import pytest

from flows import pod, succeeds, wait_reason, workflow
from lab.history import usage
from lab.objects import QUEUE, admitted, annotations, controller, ended, labels, manifest, name, phase, running, uid
from launchers import GPU, JOB, JOBSET, METAFLOW, PYTORCH_JOB, WITH_JOB_CONTROLLERS, job_spec
from metaflow_runs import DISK
from pipelines import HOLD, pipeline_run, task, wait_said

RUNS = "gangway.dev/runs"
WAITING = "gangway.dev/waiting"
PAUSED = "gangway.dev/paused"
GPU_RULE = {"match": {"requests": GPU}, "set": {QUEUE: "gpu"}}
each_launcher = pytest.mark.parametrize(
    "launcher",
    [
        pytest.param(JOB, id="Job"),
        pytest.param(JOBSET, id="JobSet", marks=WITH_JOB_CONTROLLERS),
        pytest.param(METAFLOW, id="Metaflow", marks=WITH_JOB_CONTROLLERS),
        pytest.param(PYTORCH_JOB, id="PyTorchJob", marks=WITH_JOB_CONTROLLERS),
    ],
)


def is_jobs(obj):
    """Whether a pod or a Workload is the job's."""
    return controller(obj).get("kind") in ("Job", "JobSet", "PyTorchJob")


def jobs_running(each):
    return is_jobs(each) and running(each)


def wait_queued(team, launcher):
    [workload] = team.wait(lambda: team.workloads(is_jobs), "the job to queue")
    assert controller(workload)["kind"] == launcher.kind
    return workload


def gangway(team, *args):
    result = team.gangway(*args)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_stopped(team, run):
    team.wait(lambda: not team.pods(where=lambda each: is_jobs(each) and not ended(each)), "the job's pods to stop")
    team.assert_clean(paused=True)
    wait_reason(team, run, "paused")
    assert phase(team.get(run)) == "Running"


def finish(team, run):
    """The job's first pod goes last, since a PyTorchJob is over when its master is."""
    first, *others = sorted(team.wait_pods(3, jobs_running), key=name)
    team.finish(others)
    team.finish(first)
    succeeds(team, run)


@each_launcher
def test_a_rule_sees_the_jobs_requests_and_the_run_shows_its_wait(team, cluster, launcher):
    cluster.gangway.configure({"rules": [GPU_RULE]})
    team.queue("main", DISK)
    team.queue("gpu", {GPU: launcher.gpus - 1} | DISK)
    run = launcher.submit(team, {})
    workload = wait_queued(team, launcher)
    assert workload["spec"]["queueName"] == "gpu"

    job = f"{launcher.kind} {controller(workload)['name']}"
    wait_reason(team, run, GPU)
    [reason] = annotations(team.get(run))[WAITING].splitlines()
    assert job in reason
    shown = gangway(team, "status", name(run))
    assert job in shown and GPU in shown
    [listed] = json.loads(gangway(team, "status", name(run), "-o", "json"))["runs"]
    assert [(each["kind"], each["queue"], each["state"]) for each in listed["jobs"]] == [
        (launcher.kind, "gpu", "Waiting")
    ]
    assert not team.pods(where=is_jobs)

    team.queue("gpu", {GPU: launcher.gpus} | DISK)
    team.wait(lambda: WAITING not in annotations(team.get(run)), "the run to wait no more")
    finish(team, run)
    held = team.history.order("workloads", admitted)
    assert [usage(each, GPU) for each in held if is_jobs(each)] == [launcher.gpus]
    assert {each["spec"]["queueName"] for each in held if not is_jobs(each)} == {"main"}


@each_launcher
@pytest.mark.parametrize(("enforce", "queue"), [(True, "gpu"), (False, "own")])
def test_only_an_enforced_rule_beats_the_jobs_own_queue(team, cluster, launcher, enforce, queue):
    cluster.gangway.configure({"rules": [GPU_RULE | {"enforce": enforce}]})
    for each in ("own", "gpu"):
        team.queue(each, {GPU: launcher.gpus} | DISK)
    run = launcher.submit(team, {QUEUE: "own"})
    workload = wait_queued(team, launcher)
    assert labels(team.get(launcher.kind.lower() + "s", controller(workload)["name"]))[QUEUE] == queue
    finish(team, run)
    assert [each["spec"]["queueName"] for each in team.history.objects("workloads") if is_jobs(each)] == [queue]


@each_launcher
@pytest.mark.parametrize("admit", ["step", "run"])
def test_pause_now_stops_the_job_and_resume_starts_it_again(make_team, cluster, launcher, admit):
    team = make_team({GPU: launcher.gpus, RUNS: 1} | DISK, {"gangway.dev/admit": admit})
    run = launcher.submit(team, {})
    first = team.wait_pods(3, jobs_running)
    [launch] = team.wait_pods(1, lambda each: running(each) and not is_jobs(each))
    assert sum(usage(each, RUNS) for each in team.workloads()) == (admit == "run")

    gangway(team, "pause", "--now", name(run))
    assert_stopped(team, run)

    # What the pause has stopped is known from the cluster alone.
    cluster.gangway.restart()
    gangway(team, "resume", name(run))
    again = team.wait_pods(3, jobs_running)
    assert not set(map(uid, first)) & set(map(uid, again))
    assert running(team.get(launch))
    assert sum(usage(each, GPU) for each in team.workloads()) == launcher.gpus
    assert sum(usage(each, RUNS) for each in team.workloads()) == (admit == "run")
    finish(team, run)
    assert len({controller(each)["uid"] for each in team.history.objects("workloads") if is_jobs(each)}) == 1


def test_pause_lets_a_running_job_finish(team):
    team.queue("main", {GPU: JOB.gpus})
    run = JOB.submit(team, {})
    pods = team.wait_pods(3, jobs_running)
    gangway(team, "pause", name(run))
    wait_reason(team, run, "paused")
    team.finish(pods)
    team.wait_phase(team.get("jobs", "train"))
    team.assert_clean()
    assert phase(team.get(run)) == "Running"
    gangway(team, "resume", name(run))
    succeeds(team, run)
    assert len([each for each in team.history.objects("pods") if is_jobs(each)]) == 3


def test_pause_now_takes_a_waiting_job_out_of_the_queue(team):
    team.queue("main", {GPU: 0})
    run = JOB.submit(team, {})
    wait_queued(team, JOB)
    gangway(team, "pause", "--now", name(run))
    assert_stopped(team, run)
    team.queue("main", {GPU: JOB.gpus})
    assert not team.history.order("workloads", admitted)
    gangway(team, "resume", name(run))
    finish(team, run)


def test_a_reservation_is_given_back_with_the_job(make_team):
    team = make_team({GPU: JOB.gpus}, {"gangway.dev/admit": "reserve"})
    run = JOB.submit(team, {})
    team.wait_pods(3, jobs_running)
    assert sorted(map(usage, team.workloads())) == [1, 3]
    gangway(team, "pause", "--now", name(run))
    assert_stopped(team, run)
    gangway(team, "resume", name(run))
    finish(team, run)


def test_a_resumed_job_waits_for_its_runs_slot(make_team):
    team = make_team({GPU: JOB.gpus, RUNS: 1}, {"gangway.dev/admit": "run"})
    run = JOB.submit(team, {})
    team.wait_pods(3, jobs_running)
    other = team.submit(workflow(pod("work", hold=True)))
    gangway(team, "pause", "--now", name(run))
    holder = team.wait_pods(1, running, other)
    team.wait_pods(0, jobs_running)

    gangway(team, "resume", name(run))
    wait_reason(team, run, RUNS)
    assert wait_queued(team, JOB)["spec"]["active"] is False
    team.finish(holder)
    team.wait_phase(other)
    finish(team, run)
    assert team.history.peak("workloads", lambda each: usage(each, RUNS)) == 1


@pytest.mark.parametrize("verb", ["stop", "terminate"])
def test_the_job_of_a_paused_run_stays_stopped_when_the_run_ends(team, verb):
    team.queue("main", {GPU: JOB.gpus})
    run = JOB.submit(team, {})
    team.wait_pods(3, jobs_running)
    gangway(team, "pause", "--now", name(run))
    assert_stopped(team, run)
    workload = wait_queued(team, JOB)
    assert PAUSED in annotations(workload)

    getattr(team.argo, verb)(run)
    team.wait_phase(run, "Failed", "Error")
    team.wait(lambda: PAUSED not in annotations(team.get(workload)), "Gangway to let go of the job")
    assert team.get(workload)["spec"]["active"] is False
    team.delete(run)
    team.assert_clean()
    assert len([each for each in team.history.objects("pods") if is_jobs(each)]) == 3


def test_resume_leaves_a_job_that_someone_else_has_deactivated(team):
    team.queue("main", {GPU: JOB.gpus})
    run = JOB.submit(team, {})
    team.wait_pods(3, jobs_running)
    workload = team.patch(wait_queued(team, JOB), {"spec": {"active": False}})
    gangway(team, "pause", "--now", name(run))
    assert_stopped(team, run)
    gangway(team, "resume", name(run))
    wait_reason(team, run, "deactivated")
    assert team.get(workload)["spec"]["active"] is False
    team.patch(workload, {"spec": {"active": True}})
    finish(team, run)


def test_a_job_of_a_tekton_step_is_its_runs_too(team, cluster):
    cluster.gangway.configure({"rules": [GPU_RULE]})
    team.queue("gpu", {GPU: 0})
    run = team.submit(pipeline_run(task("launch", HOLD)), annotations={"gangway.dev/on-eviction": "retry"})
    [launch] = team.wait_pods(1, running)
    job = manifest("batch/v1", "Job", "train", spec=job_spec(3, gpus=1))
    with contextlib.closing(team.api.as_user(team.api.token(team.namespace, "default", launch))) as client:
        team.wait(lambda: QUEUE in labels(client.create(job, team.namespace, dry_run=True)), "Gangway to know the pod")
        assert labels(client.create(job, team.namespace))[QUEUE] == "gpu"
    wait_said(team, run, "Job train")

    team.queue("gpu", {GPU: 3})
    team.wait_pods(3, jobs_running)
    gangway(team, "pause", "--now", name(run))
    team.wait_pods(0, running)
    team.wait(lambda: not team.workloads(admitted), "its quota to be given back")

    gangway(team, "resume", name(run))
    team.finish(team.wait_pods(3, jobs_running))
    [again] = team.wait_pods(1, running)
    assert uid(again) != uid(launch)
    team.finish(again)
    succeeds(team, run)
