"""Records a release, for the tests beside this file. docs/development.md has the command."""

import json
import sys
import time

import situations
from lab import StandInCluster, Team, chart
from lab.objects import load, merged, now

# It has every key.
CONFIG = {
    "defaults": {"kueue.x-k8s.io/queue-name": "batch"},
    "rules": [
        {
            "match": {
                "namespace": "a",
                "from": "b",
                "template": "c",
                "requests": "cpu",
                "labels": {"d": "e"},
                "exit": True,
            },
            "set": {"gangway.dev/skip": "true"},
            "enforce": True,
        }
    ],
    "allow": ["skip", "protect", "keep-place"],
    "helperLimit": {"cpu": 1},
    "executorRequests": {"cpu": "100m"},
    "jobs": [{"group": "example.com", "kind": "Task", "resource": "tasks", "framework": "f"}],
    "tektonDefaultTimeout": "1h",
    "uncountedResources": ["example.com/"],
    "coschedulerName": "second",
    "strict": False,
}
KINDS = ("localqueues", "workflows", "pipelineruns", "taskruns", "pods", "workloads")
# Longer than Gangway takes to write a wait on its run.
QUIET_SECONDS = 6


def objects_of(team):
    shared = [team.get("namespaces", team.namespace), team.get("clusterqueues", team.scoped("main"))]
    shared += [*team.list("resourceflavors"), *team.list("workloadpriorityclasses")]
    shared += team.api.list("leases", chart.NAMESPACE, f"gangway.dev/key-of={team.namespace}")
    everything = [*shared, *(each for kind in KINDS for each in team.list(kind))]
    return [merged(each, {"metadata": {"managedFields": None}}) for each in everything]


def at_rest(teams):
    before = None
    while (objects := [objects_of(team) for team in teams]) != before:
        before = objects
        time.sleep(QUIET_SECONDS)
    return objects


def main(release):
    folder = situations.RECORDS / release
    folder.mkdir(parents=True, exist_ok=True)
    with StandInCluster() as cluster:
        teams = {each.__name__: Team(cluster) for each in situations.SITUATIONS}
        for situation in situations.SITUATIONS:
            situation(teams[situation.__name__])
        for situation, objects in zip(teams, at_rest(teams.values()), strict=True):
            lines = ",\n".join(json.dumps(each, separators=(",", ":")) for each in objects)
            (folder / f"{situation}.json").write_text(f'{{"now": "{now()}", "objects": [\n{lines}\n]}}\n')
        interface = {
            "config": CONFIG,
            "values": load(chart.location() / "values.yaml")[0],
            "flags": sorted(situations.flags()),
            "plan": sorted(situations.plan_output(CONFIG)),
            "commands": sorted(situations.cluster_output(teams["waiting"])),
            "metrics": sorted(situations.metrics(cluster)),
        }
    (folder / "interface.json").write_text(json.dumps(interface, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
