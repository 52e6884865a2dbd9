"""Gangs with one label and no other setting, beside Kueue, Argo and Tekton as they ship."""

import time

import pytest

from disruptions import (
    SAVES,
    assert_no_retry_used,
    preempt,
    savers,
    wait_clock_stopped,
    wait_refused,
    wait_replaced,
    wait_seen_running,
)
from flows import by_rank, call, pod, settings, started, steps, succeeds, workflow
from lab.objects import dig, ended, name, phase
from pipelines import pipeline_run, task

pytestmark = pytest.mark.real_kubelet

ENGINES = ("argo", "tekton")


def work_container(each):
    return each["spec"]["containers"][-1]["name"]


def working(team, run, count, old=()):
    pods = wait_replaced(team, run, count, old)
    for each in pods:
        team.cluster.wait_until_working(each, work_container(each))
    wait_seen_running(team, run, count)
    return by_rank(pods)


def gang_and_next_step(engine):
    if engine == "argo":
        main = steps("main", call("work", times=3), call("next"))
        return workflow(main, pod("work", gang=True, **SAVES), pod("next"))
    return pipeline_run(task("work", settings(gang=True, **SAVES), over=3), task("next", runAfter=["work"]))


@pytest.mark.parametrize("outage_seconds", [0, pytest.param(180, marks=pytest.mark.slow)])
def test_gangs_outlive_an_early_finisher_a_preemption_a_drain_and_an_outage(team, outage_seconds):
    team.queue("main", {"cpu": 6}, preemption=True)
    runs = [team.submit(gang_and_next_step(engine)) for engine in ENGINES]

    def rest_of_each(old):
        return [working(team, run, 2, old) for run in runs]

    team.finish([working(team, run, 3)[0] for run in runs])
    gangs = rest_of_each([])
    wait_clock_stopped(team, 2)

    preempt(team, 6)
    gangs = rest_of_each([*gangs[0], *gangs[1]])
    for members in gangs:
        team.evict(members[0])
    gangs = rest_of_each([*gangs[0], *gangs[1]])

    with team.cluster.gangway.down():
        over_at = time.monotonic() + outage_seconds
        for member in (*gangs[0], *gangs[1]):
            team.cluster.finish(member, 0)
        for run in runs:
            wait_refused(team, run)
        team.wait(lambda: time.monotonic() > over_at, "the outage to have lasted", outage_seconds + 1)
        assert not [each for each in started(team) if "next" in name(each)]
        assert not any(ended(team.get(run)) for run in runs)
    succeeds(team, *runs)
    for run in runs:
        assert_no_retry_used(team, run)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_crash_ends_the_gang_and_every_members_log_is_kept(team, engine):
    run = team.submit(savers(engine, 3, gang=True))
    members = working(team, run, 3)
    team.finish(members[0], 1)
    team.wait_phase(run, "Failed", timeout=60)
    team.assert_clean()
    assert list(map(phase, team.pods(run))) == ["Failed"] * 3
    # The kubelet removes the logs of a pod that has had this reason for a moment.
    assert not [each for each in team.history.changes("pods") if dig(each.object, "status", "reason") == "Evicted"]
    for each in members:
        log = team.cluster.kubectl("logs", "-n", team.namespace, name(each), "-c", work_container(each))
        assert "working" in log.stdout, log.stderr
