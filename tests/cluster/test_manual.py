"""The commands that the manual gives an administrator."""

import pytest
import yaml

from flows import gang
from lab.manual import script, snippets, type_in
from lab.objects import gates, holds, manifest, phase
from lab.options import OLDER

KUEUE_SETTINGS = [yaml.safe_load(each.text) for each in snippets("install.md") if each.language == "yaml"]


@pytest.mark.disposable
@pytest.mark.parametrize(
    "_",
    [
        pytest.param(each, marks=pytest.mark.cluster(controllers=["argo"], kueue=each), id=next(iter(each)))
        for each in KUEUE_SETTINGS
        if not (OLDER and "featureGates" in each)
    ],
)
def test_a_team_is_added_and_released(cluster, _):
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
