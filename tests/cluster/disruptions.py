"""Runs of either engine whose steps exit with 0 on SIGTERM, and readers for what becomes of them."""

from flows import call, messages, pod, settings, steps, workflow
from lab.objects import annotations, condition, dig, manifest, name, nodes, now, uid, working
from pipelines import outcome, pipeline_run, task

SAVES = {"hold": True, "on_term": 0}
# Settings for a gang whose members go on without one that is disrupted, while that one fails or runs again.
FAILS_ALONE = {"on_eviction": "fail", "on_member_failure": "continue"}
REJOINS = {"on_member_failure": "continue"}
# What Kueue admits as one: how many savers, their settings, and the run's `admit`.
KINDS = {"step": (1, {}, "step"), "gang": (2, {"gang": True}, "step"), "reservation": (2, {"gang": True}, "reserve")}


def savers(engine, count=2, selector=None, **values):
    """A loop or matrix of `work` steps."""
    values = SAVES | values
    if engine == "argo":
        fields = {"nodeSelector": selector} if selector else None
        return workflow(steps("main", call("work", times=count)), pod("work", fields=fields, **values))
    placement = {"taskRunTemplate": {"podTemplate": {"nodeSelector": selector}}} if selector else {}
    return pipeline_run(task("work", settings(**values), over=count), **placement)


def job(team, title, cpu, **marks):
    container = {"name": "main", "image": "busybox", "command": ["true"], "resources": {"requests": {"cpu": cpu}}}
    spec = {"suspend": True, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    return team.create(manifest("batch/v1", "Job", title, metadata={"labels": settings(**marks)}, spec=spec))


def urgent_job(team, cpu):
    """Preempts with no help from Gangway or an engine."""
    return job(team, "urgent", cpu, queue="main", priority=team.priority("high", 100))


def preempt(team, cpu):
    """Returns once the run that took the quota has ended."""
    team.wait_phase(team.submit(workflow(pod("urgent", cpu=cpu), priority=team.priority("high", 100))))


def requeues(each):
    return int(annotations(each)["gangway.dev/requeues"])


def wait_replaced(team, run, count, old):
    """Returns the run's `count` running pods, once none of `old` is among them."""

    def runs_anew(each):
        return working(each) and uid(each) not in map(uid, old)

    return team.wait_pods(count, runs_anew, run)


def wait_gone(team, pods):
    team.wait(lambda: not set(map(uid, pods)) & set(map(uid, team.pods())), "the disrupted pods to be gone")


def wait_seen_running(team, run, count):
    """Argo makes a pod again by itself if it has not seen it run, and the test would then prove nothing."""

    def seen():
        return [each["phase"] for each in nodes(team.get(run)).values() if each["type"] == "Pod"].count("Running")

    if run["kind"] == "Workflow":
        team.wait(lambda: seen() == count, "Argo to see the pods run")


def failures(team, run):
    """The message of each step that has failed."""
    if run["kind"] == "Workflow":
        return messages(team, run)
    outcomes = map(outcome, team.list("taskruns", f"tekton.dev/pipelineRun={name(run)}"))
    return [each["message"] for each in outcomes if each["status"] == "False"]


def assert_no_retry_used(team, run):
    assert not failures(team, run)
    assert not any(dig(each, "status", "retriesStatus") for each in team.list("taskruns"))


def wait_refused(team, run):
    """Waits until `gangway status` says that a pod of the run was refused in an outage."""
    team.wait(
        lambda: "while Gangway was not answering" in team.gangway("status", name(run)).stdout, "a pod to be refused"
    )


def wait_clock_stopped(team, count):
    """Waits until Kueue's waitForPodsReady can no longer run out for `count` Workloads."""

    def is_stopped(workload):
        return condition(workload, "PodsReady").get("lastTransitionTime", "") > now()

    team.wait(lambda: len(team.workloads(is_stopped)) == count, "Kueue's clock to be stopped")
