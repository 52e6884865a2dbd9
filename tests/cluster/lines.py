"""Short ways to set a queue's line up, and to read the order that it gave."""

import json

from flows import started
from lab import chart
from lab.objects import annotations, labels, name, running
from pipelines import wait_said

ORDER, LIMIT, RUNS = "gangway.dev/order", "gangway.dev/starvation-limit", "gangway.dev/runs"
GPU = "nvidia.com/gpu"


def annotate(team, terms, queue="main"):
    return team.patch(team.get("clusterqueues", team.scoped(queue)), {"metadata": {"annotations": terms}})


def run_of(each):
    return labels(each).get("workflows.argoproj.io/workflow") or labels(each)["tekton.dev/pipelineRun"]


def order_of_starts(team):
    return " ".join(map(run_of, started(team)))


def step_named(team, run, template):
    def is_it(each):
        return running(each) and f"-{template}-" in name(each)

    return team.wait(lambda: team.pods(run, is_it), f"{template} to run")[0]


def open_after_submitting(team, quota, runs):
    """All stand in line before any starts."""
    team.queue("main", quota, stopPolicy="Hold")
    made = []
    for title, run in runs.items():
        made.append(team.submit(run, title))
        wait_said(team, made[-1], "stopped")
    team.queue("main", quota)
    return made


def leases_of_keys(team):
    return team.api.list("leases", chart.NAMESPACE, f"gangway.dev/key-of={team.namespace}")


def holders_of_keys(team):
    records = [json.loads(annotations(each)["gangway.dev/holders"]) for each in leases_of_keys(team)]
    return [holder["name"] for each in records for holder in each.get("holders", [])]


def wait_no_lease(team):
    team.wait(lambda: not leases_of_keys(team), "the Leases to go")
