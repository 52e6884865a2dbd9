"""The commands that the manual gives an administrator."""

import pytest

from flows import call, gang, pod, steps, workflow
from lab.manual import script, type_in
from lab.objects import gates, holds, manifest, phase, running


@pytest.mark.disposable
@pytest.mark.cluster(controllers=["argo"])
def test_a_team_is_added_and_released(cluster):
    api = cluster.api
    type_in(cluster, script("teams.md", "Add a team"))
    api.apply(manifest("v1", "ServiceAccount", "default"), "team-a")
    type_in(cluster, script("line.md", "Ordering runs"))
    assert "ClusterQueue batch (order fair" in type_in(cluster, script("teams.md", "Let people use the commands"))

    def submit(title):
        api.create(gang(5) | {"metadata": {"name": title}}, "team-a")

    def succeeds(title):
        cluster.wait(lambda: phase(api.get("workflows", title, "team-a")) == "Succeeded", f"{title} to succeed")

    submit("queued")
    succeeds("queued")

    api.patch(api.get("localqueues", "batch", "team-a"), {"spec": {"stopPolicy": "Hold"}})
    cluster.wait(lambda: not holds(api.get("localqueues", "batch", "team-a"), "Active"), "the queue to stop")
    submit("held")
    cluster.wait(lambda: sum(bool(gates(each)) for each in api.list("pods", "team-a")) == 5, "the gang to wait")
    type_in(cluster, script("commands.md", "release"))
    succeeds("held")

    before = api.get("secrets", "gangway-ca", "gangway-system")["data"]
    type_in(cluster, script("certificates.md", "Gangway's own"))
    cluster.wait(lambda: api.get("secrets", "gangway-ca", "gangway-system")["data"] != before, "a new CA")


@pytest.mark.disposable
@pytest.mark.cluster(controllers=["argo"])
def test_a_team_borrows_from_its_cohort_and_gives_the_quota_back(cluster):
    api = cluster.api
    type_in(cluster, script("teams.md", "Two teams in a cohort"))

    def start(team, size):
        api.apply(manifest("v1", "ServiceAccount", "default"), team)
        run = workflow(steps("main", call("train", times=size)), pod("train", gang=True, hold=True))
        api.create(run | {"metadata": {"name": "train"}}, team)
        wait_for(team, size, running)

    def wait_for(team, count, state):
        cluster.wait(lambda: sum(bool(state(each)) for each in api.list("pods", team)) == count, f"the pods of {team}")

    start("vision", 12)
    start("speech", 8)
    wait_for("vision", 12, gates)
    api.delete(api.get("workflows", "train", "speech"))
    api.request("DELETE", api.resource("pods").path("speech"))
    wait_for("vision", 12, running)
