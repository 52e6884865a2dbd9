"""The commands print what the manual shows."""

import json

from flows import call, pod, steps, workflow
from lab.manual import greeting_of_page, shown_for, snippets, type_in, wait_until_it_shows
from lab.objects import QUEUE, annotations, manifest, name, nodes, running

RECEIPT = "gangway.dev/usage"
TRAIN = workflow(steps("main", call("train", times=5)), pod("train", gang=True, hold=True, expected_duration="1h"))


def block(heading, language="", page="usage.md"):
    [text] = [each.text for each in snippets(page) if (each.heading, each.language) == (heading, language)]
    return text


def shows(team, page, start, names=None):
    """`names` has the test's name for each that it could not take from the page."""
    command, shown = shown_for(page, start)
    for theirs, ours in ({"team-a": team.namespace} | (names or {})).items():
        shown = shown.replace(theirs, ours)
    wait_until_it_shows(team.cluster, f"{command} -n {team.namespace}", shown)


def give_order(team, cluster_queue, order):
    team.patch(cluster_queue, {"metadata": {"annotations": {"gangway.dev/order": order}}})


def start_trainings(team, *titles):
    before = len(team.pods(where=running))
    for count, title in enumerate(titles, 1):
        team.submit(TRAIN, title, {QUEUE: "batch"})
        team.wait_pods(before + 5 * count, running)


def test_status_and_move(team, cluster):
    team.queue("batch", {"cpu": 12})
    team.queue("spot", {"cpu": 5})
    start_trainings(team, "train-cndb8", "train-wggj2")
    third = team.submit(TRAIN, "train-4p8d9", {QUEUE: "batch"})
    for page in ("README.md", "commands.md"):
        shows(team, page, "gangway status", {"batch            position": f"{team.scoped('batch')} position"})
    message = block("In Argo and Tekton").strip()
    team.wait(lambda: message in [each.get("message") for each in nodes(team.get(third)).values()], message)

    urgent = team.priority("urgent", 10)
    command, shown = (each.replace("urgent", urgent) for each in shown_for("commands.md", "gangway move"))
    assert type_in(cluster, f"{command} -n {team.namespace}") == shown


def test_queue(team):
    batch = team.queue("batch", {"cpu": 12})
    team.patch(batch, [{"op": "replace", "path": "/spec/resourceGroups/0", "value": only_cpu(batch)}])
    give_order(team, batch, "fair")
    container = {"name": "main", "image": "busybox", "command": ["true"], "resources": {"requests": {"cpu": 1}}}
    metadata = {"labels": {QUEUE: "batch"}, "annotations": {"lab/hold": "true"}}
    team.create(manifest("v1", "Pod", "notebook", metadata=metadata, spec={"containers": [container]}))
    team.wait_pods(1, running)
    [notebook] = team.workloads()
    start_trainings(team, "train-base", "train-small")
    team.submit(TRAIN, "train-large", {QUEUE: "batch"})
    names = {"pod-notebook-4f1c2": name(notebook), "ClusterQueue batch": f"ClusterQueue {name(batch)}"}
    shows(team, "usage.md", "gangway queue", names | {"default": team.cluster.flavor})


def only_cpu(cluster_queue):
    [flavor] = cluster_queue["spec"]["resourceGroups"][0]["flavors"]
    cpu = [each for each in flavor["resources"] if each["name"] == "cpu"]
    return {"coveredResources": ["cpu"], "flavors": [flavor | {"resources": cpu}]}


def test_a_place_in_line(team):
    queue = team.queue("main", {"cpu": 1})
    give_order(team, queue, "oldest")
    work = pod("work", hold=True, expected_duration="1h")
    team.submit(workflow(work))
    team.wait_pods(1, running)
    for ahead in (2, 3):
        team.submit(workflow(work))
        team.wait_pods(ahead)
    team.submit(workflow(steps("main", call("work", times=12)), work), "sweep-7x2kq")
    shows(team, "line.md", "gangway status", {"batch": name(queue)})


def test_the_holder_of_a_key(team):
    run = workflow(steps("main", call("test")), pod("test", hold=True), concurrency_key="test refs/heads/main")
    team.submit(run, "test-8kq2v")
    team.wait_pods(1, running)
    team.submit(run, "test-x7p4d")
    shows(team, "ci.md", "gangway status")


def test_a_receipt_and_its_usage(team):
    run = team.submit(workflow(pod("work")))
    written = team.wait(lambda: annotations(team.get(run)).get(RECEIPT), "a receipt")
    shown = block("Receipts", "json")
    assert json.loads(written).keys() == json.loads(shown).keys()
    team.patch(run, {"metadata": {"annotations": {RECEIPT: shown}}})
    shows(team, "usage.md", "gangway usage")


def test_the_page(cluster):
    command, shown = shown_for("usage.md", "gangway ui")
    assert greeting_of_page(cluster, command) == shown


def test_an_observed_namespace(make_team, cluster):
    team = make_team(labels={"gangway.dev/enabled": "observe"})
    # A run's first pods may come before Gangway knows the run, so these gangs follow another step.
    templates = steps("main", call("first"), call("train", times=5)), pod("first", hold=True), pod("train", gang=True)
    runs = [team.submit(workflow(*templates), title) for title in ("train-2xk8p", "train-9dq4w")]
    runs.append(team.submit(workflow(pod("report", hold=True))))
    team.finish(team.wait_pods(3, running))
    for run in runs:
        team.wait_phase(run)

    command, shown = shown_for("teams.md", "kubectl get pods")
    assert set(shown.splitlines()) <= set(type_in(cluster, f"{command} -n {team.namespace}").splitlines())
    summary = block("Try it on a busy namespace first", page="teams.md").replace("team-a", team.namespace)
    assert team.gangway("status").stdout.endswith(summary)
