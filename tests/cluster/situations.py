"""Runs in each state that a release leaves marks for, and what a release shows of itself.

compat/record.py saves both from a release's own build. The tests in compat/ hold today's build to them.
"""

import json
import re
import tempfile

from flows import ROOT, call, gang, pod, settings, steps, wait_reason, workflow
from lab import chart
from lab.objects import annotations, ended, load, name, running, terminating
from lab.tools import gangway_binary, output_of
from pipelines import HOLD, pipeline_run, task, wait_said

RECORDS = ROOT / "tests/samples/releases"


def waiting(team):
    team.queue("main", {"cpu": 2})
    team.submit(workflow(pod("blocker", hold=True)))
    team.wait_pods(1, running)
    wait_reason(team, team.submit(gang(2)), "waiting for 2 cpu")


def held(team):
    team.queue("main", {"gangway.dev/runs": 1})
    team.submit(pipeline_run(task("work", HOLD)), labels={"gangway.dev/admit": "run"})
    team.wait_pods(1, running)
    wait_said(team, team.submit(pipeline_run(task("work")), labels={"gangway.dev/admit": "run"}), "slot for the run")
    wait_reason(team, team.submit(workflow(pod("work"), admit="run")), "slot for the run")


def reserved(team):
    loop = steps("main", call("work", times=2))
    run = team.submit(workflow(loop, pod("work", hold=True), requests="{cpu: 1, memory: 1Gi}", max_run_time="1h"))
    wait_reason(team, run, "waiting for room")


def placed(team):
    two_stages = steps("main", call("work", times=2), call("later"))
    team.submit(workflow(two_stages, pod("work", gang=True, hold=True), pod("later"), keep_place=True))
    team.wait_pods(2, running)


def paused(team):
    run = team.submit(gang(2, hold=True, on_eviction="retry"))
    team.wait_pods(2, running)
    assert team.gangway("pause", "--now", name(run)).returncode == 0
    wait_reason(team, run, "paused")
    team.wait_pods(0, lambda each: running(each) or terminating(each))


def rebuilding(team):
    """Its members take ten minutes to stop."""
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(
        gang(
            2, fields={"podSpecPatch": "terminationGracePeriodSeconds: 600"}, hold=True, grace=600, on_eviction="retry"
        )
    )
    team.wait_pods(2, running)
    urgent = team.submit(workflow(pod("urgent", cpu=2), priority=team.priority("high", 100)))
    team.wait_pods(2, terminating)
    team.wait(lambda: "stopping" in annotations(team.get(run)).get("gangway.dev/ledger", ""), "its group to be retired")
    wait_reason(team, urgent, "waiting for 2 cpu")


def keyed(team):
    team.submit(workflow(pod("work", hold=True), concurrency_key="production"), "holder")
    team.wait_pods(1, running)
    key = settings(concurrency_key="production")
    wait_said(team, team.submit(pipeline_run(task("work")), annotations=key), "held by run holder")


def lined(team):
    terms = {"gangway.dev/order": "fair", "gangway.dev/starvation-limit": "1h"}
    team.patch(team.queue("main", {"cpu": 1}), {"metadata": {"annotations": terms}})
    team.submit(workflow(pod("blocker", hold=True, expected_duration="1h")))
    team.wait_pods(1, running)
    run = team.submit(workflow(steps("main", call("work", times=3)), pod("work")))
    team.wait(lambda: "gangway.dev/line" in annotations(team.get(run)), "its place in the line")


def finished(team):
    for run in [team.submit(gang(2, seconds=2)), team.submit(pipeline_run(task("work")))]:
        team.wait(lambda run=run: "gangway.dev/usage" in annotations(team.get(run)), "its receipt")


SITUATIONS = [waiting, held, reserved, placed, paused, rebuilding, keyed, lined, finished]


def recorded_for(release):
    """The first release had no keys, lines or receipts."""
    return [each for each in SITUATIONS if (RECORDS / release / f"{each.__name__}.json").exists()]


def see_through(team):
    """Resumes what is paused and ends what is held, until every run has ended. Returns the runs."""

    def runs():
        return [*team.list("workflows"), *team.list("pipelineruns")]

    for run in runs():
        if '"pause"' in annotations(run).get("gangway.dev/ledger", ""):
            assert team.gangway("resume", name(run)).returncode == 0

    def have_ended():
        for each in team.pods(where=running):
            team.cluster.finish(each, 143 if terminating(each) else 0)
        return all(map(ended, runs()))

    team.wait(have_ended, f"the runs in {team.namespace} to end")
    return runs()


def fields_of(value, path=""):
    """Every path in a JSON value, with its type. The items of a list are merged."""
    if isinstance(value, dict):
        return {each for key, inner in value.items() for each in fields_of(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {each for inner in value for each in fields_of(inner, f"{path}[]")} | {f"{path}: list"}
    return set() if value is None else {f"{path}: {type(value).__name__}"}


def flags():
    def help_of(*command):
        return output_of(gangway_binary(), *command, "--help")

    commands = re.findall(r"(?m)^  (\w+) ", help_of().partition("Subcommands:")[2])
    options = {each: help_of(each).partition("Examples:")[0] for each in commands}
    return {
        f"{each} {flag}" for each, text in options.items() for flag in re.findall(r"(?<=[ ,])--?[a-zA-Z][\w-]*", text)
    }


def chart_values():
    return fields_of(load(chart.location() / "values.yaml")[0])


def plan_output(config):
    """It fails unless every key of `config` is known."""
    manifests = [gang(2), workflow(pod("work"), admit="reserve"), workflow(pod("work", gang=True), admit="run")]
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(config, file)
        file.flush()
        text = "\n---\n".join(map(json.dumps, manifests))
        return fields_of(
            json.loads(output_of(gangway_binary(), "plan", "-", "-o", "json", "--config", file.name, stdin=text))
        )


def cluster_output(team):
    """For a team whose runs are `waiting`."""
    commands = ("status", "doctor", "queue", "usage")
    outputs = {each: json.loads(team.gangway(each, "-n", team.namespace, "-o", "json").stdout) for each in commands}
    checks = {f"doctor checks {each['check']}" for each in outputs["doctor"]["checks"]}
    return fields_of(outputs) | checks


def metrics(cluster):
    """Each series' name, with the names of its labels."""
    series = re.findall(r"(?m)^(gangway_\w+)(\{.*\})? ", cluster.gangway.get("/metrics"))
    return {" ".join([metric, *sorted(re.findall(r'(\w+)="', labels))]) for metric, labels in series}
