"""What Gangway still gets wrong. Each test asserts the right result, and fails the run on the day that it passes."""

import pytest

from flows import by_rank, call, gang, pod, sidecar, started, steps, succeeds, workflow
from lab.objects import annotations, ended, manifest, merged, name, phase, running, uid
from pipelines import HOLD, pipeline_run, task

# How long Gangway is given to do what it does not do yet.
SOON = 15


def known_fault(reason):
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


def happens(team, look):
    """Only this wait may run out. Any other that does is an error, and no expected failure."""
    try:
        return team.wait(look, "the right result", SOON)
    except TimeoutError:
        return None


@pytest.fixture(autouse=True)
def _delete_runs(team):
    yield
    for run in (*team.list("workflows"), *team.list("pipelineruns")):
        team.delete(run)


@known_fault("a stopped step that exits with 0 counts as succeeded")
@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_preempted_step_that_exits_with_0_does_not_succeed(team, engine):
    team.queue("main", {"cpu": 1}, preemption=True)
    argo, tekton = workflow(pod("work", hold=True, on_term=0)), pipeline_run(task("work", HOLD | {"lab/on-term": "0"}))
    run = team.submit(argo if engine == "argo" else tekton)
    team.wait_pods(1, running)
    team.submit(workflow(pod("urgent"), priority=team.priority("high", 100)))
    assert phase(team.wait_phase(run, "Succeeded", "Failed", "Error")) != "Succeeded"


@known_fault("a member that succeeded beside a sidecar counts as failed")
def test_a_member_that_succeeds_beside_its_sidecar_does_not_stop_its_gang(team):
    run = team.submit(gang(2, fields=sidecar(), hold=True, on_member_failure="stop"))
    first, second = by_rank(team.wait_pods(2, running))
    team.finish(first)
    assert not happens(team, lambda: team.events(run, "MemberFailed"))
    team.finish(second)
    succeeds(team, run)


@known_fault("an evicted member keeps Kueue's finalizer while its peers run")
def test_a_drained_member_goes_while_its_peers_run(team):
    team.submit(gang(2, hold=True))
    drained = team.wait_pods(2, running)[0]
    team.evict(drained)
    assert happens(team, lambda: uid(drained) not in map(uid, team.pods()))


@known_fault("Tekton leaves the pod of a task that it has failed, and the pod keeps its quota")
def test_a_tekton_task_with_a_missing_secret_gives_its_quota_back(team):
    work = task("work")
    work["taskSpec"]["steps"][0]["envFrom"] = [{"secretRef": {"name": "absent"}}]
    run = team.submit(pipeline_run(work))
    team.wait(lambda: phase(team.get(run)) == "Failed", "Tekton to fail the run")
    assert happens(team, lambda: not team.leaks())


@known_fault("the sidecar of a failed attempt runs on, and the retry waits behind it")
def test_a_tekton_retry_gets_the_quota_of_the_attempt_before(team):
    team.queue("main", {"cpu": 1})
    work = task("work", {"lab/exit": "1,0"}, retries=1)
    work["taskSpec"]["sidecars"] = [{"name": "helper", "image": "busybox", "command": ["sleep", "1d"]}]
    team.submit(pipeline_run(work))
    team.wait_pods(2)
    assert happens(team, lambda: len(started(team)) == 2)


@known_fault("start-timeout stops counting once a member has a node")
def test_start_timeout_covers_a_member_whose_image_is_missing(team):
    member = merged(pod("work", gang=True, start_timeout="2s"), {"container": {"image": "missing"}})
    run = team.submit(workflow(steps("main", call("work", times=2)), member))
    team.wait(lambda: started(team), "the gang to be admitted")
    assert happens(team, lambda: team.events(run, "NotStarted"))


@known_fault("the ResourceQuota that leaves a gang half made is never named")
def test_a_gang_that_a_resource_quota_cuts_short_says_so(team):
    quota = team.create(manifest("v1", "ResourceQuota", "few-pods", spec={"hard": {"pods": "2"}}))
    team.wait(lambda: team.get(quota).get("status", {}).get("used"), "the quota to be counted")
    run = team.submit(gang(3))
    team.wait_pods(2)

    def names_it():
        current = team.get(run)
        return ended(current) or name(quota) in annotations(current).get("gangway.dev/waiting", "")

    assert happens(team, names_it)
