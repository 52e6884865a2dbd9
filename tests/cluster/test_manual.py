"""The manual's commands, and what it says that they print."""

import pytest
import yaml

from flows import call, gang, pod, steps, workflow
from lab.manual import script, snippets, type_in, wait_until_it_shows
from lab.objects import QUEUE, annotations, gates, holds, manifest, phase, running

ORDER = "gangway.dev/order"
KUEUE_SETTINGS = [yaml.safe_load(each.text) for each in snippets("install.md") if each.language == "yaml"]


@pytest.mark.disposable
@pytest.mark.parametrize(
    "_",
    [
        pytest.param(each, marks=pytest.mark.cluster(controllers=["argo"], kueue=each), id=next(iter(each)))
        for each in KUEUE_SETTINGS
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


def shown_for(page, start):
    [pair] = [pair for each in snippets(page) for pair in each.commands() if pair[0].startswith(start)]
    return pair


def headers(output):
    return [line.split() for line in output.splitlines() if line.isupper()]


def test_the_commands_print_what_the_pages_show(team, cluster):
    def typed(page, start):
        command, shown = shown_for(page, start)
        return f"{command} -n {team.namespace}", shown

    team.queue("batch", {"cpu": 12})
    team.queue("spot", {"cpu": 5})
    team.patch(team.get("clusterqueues", team.scoped("batch")), {"metadata": {"annotations": {ORDER: "fair"}}})
    train = workflow(steps("main", call("train", times=5)), pod("train", gang=True, hold=True))
    for count, title in enumerate(("train-cndb8", "train-wggj2"), 1):
        first = team.submit(train, title, {QUEUE: "batch"})
        team.wait_pods(5 * count, running)
    team.submit(train, "train-4p8d9", {QUEUE: "batch"})
    team.wait(lambda: "in line" in team.gangway("status").stdout, "the third gang to get a position")
    command, shown = typed("usage.md", "gangway queue")
    assert headers(type_in(cluster, command)) == headers(shown)

    team.patch(team.get("clusterqueues", team.scoped("batch")), {"metadata": {"annotations": {ORDER: None}}})
    for page in ("README.md", "commands.md"):
        wait_until_it_shows(cluster, *typed(page, "gangway status"))

    command, shown = (
        each.replace("urgent", team.priority("urgent", 10)) for each in typed("commands.md", "gangway move")
    )
    assert type_in(cluster, command) == shown

    team.finish(team.pods(first))
    team.wait(lambda: "gangway.dev/usage" in annotations(team.get(first)), "a receipt")
    command, shown = typed("usage.md", "gangway usage")
    assert headers(type_in(cluster, command)) == headers(shown)


def test_status_names_the_holder_of_a_key_as_the_page_shows(team, cluster):
    run = workflow(steps("main", call("test")), pod("test", hold=True), concurrency_key="test refs/heads/main")
    team.submit(run, "test-8kq2v")
    team.wait_pods(1, running)
    team.submit(run, "test-x7p4d")
    command, shown = shown_for("ci.md", "gangway status")
    wait_until_it_shows(cluster, f"{command} -n {team.namespace}", shown)
