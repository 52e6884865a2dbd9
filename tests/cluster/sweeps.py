"""A run of single steps that do not all fit, and readers for its seats."""

import json

from disruptions import savers
from flows import succeeds
from lab.objects import admitted, annotations, is_seat, working
from pipelines import wait_said


def seat_of(pod):
    return json.loads(annotations(pod).get("gangway.dev/paid-by", "{}")).get("workload")


def waiting_seat(team):
    return team.wait(lambda: team.workloads(lambda each: is_seat(each) and not admitted(each)), "a seat to wait")[0]


def seated_sweep(team, engine="argo", count=6, **queue):
    """Returns the run and its two steps that run, each on a seat."""
    team.queue("main", {"cpu": 2}, **queue | {"stopPolicy": "Hold"})
    run = team.submit(savers(engine, count))
    team.wait_pods(count, run=run)
    wait_said(team, run, "stopped")
    team.queue("main", {"cpu": 2}, **queue)
    pods = team.wait_pods(2, working, run)
    assert all(map(seat_of, pods))
    waiting_seat(team)
    return run, pods


def see_through(team, *runs):
    def are_over():
        team.finish(team.pods(where=working))
        return all("gangway.dev/usage" in annotations(team.get(run)) for run in runs)

    team.wait(are_over, "the runs to end")
    succeeds(team, *runs)
