"""gangway.dev/enabled=observe reports, and holds nothing."""

from flows import call, pod, steps, workflow
from lab import ROOT
from lab.objects import QUEUE, annotations, gates, load, manifest, merged, running, uid

RUN = merged(load(ROOT / "examples/gang.yaml")[0], {"metadata": {"labels": {QUEUE: None}}})


def test_a_run_that_would_wait_for_ever_finishes(make_team):
    team = make_team({"cpu": 0}, {"gangway.dev/enabled": "observe"})

    def is_warned():
        team.api.warnings.clear()
        team.create(merged(RUN, {"spec": {"parallelism": 3}}), dry_run=True)
        return any("would be refused: spec.parallelism" in each for each in team.api.warnings)

    team.wait(is_warned, "a refusal as a warning")
    run = team.submit(RUN, labels={"gangway.dev/admit": "run"})
    team.wait_phase(run)
    notes = {annotations(each)["gangway.dev/observed"] for each in team.pods(run)}
    assert notes <= {"would wait in queue main with gang train of 5", "would be queued once its run is known"}
    assert team.history.peak("pods", lambda each: bool(gates(each))) == 0
    assert not team.history.objects("workloads")
    assert not [key for key in annotations(team.get(run)) if key.startswith("gangway.dev/")]


def test_a_step_of_a_run_that_is_known_says_what_would_have_happened(make_team):
    """A run's first pods may come before the run is in Gangway's cache, so this gang follows another step."""
    team = make_team({"cpu": 0}, {"gangway.dev/enabled": "observe"})
    templates = steps("main", call("first"), call("train", times=5)), pod("first", hold=True), pod("train", gang=True)
    run = team.submit(workflow(*templates))
    [first] = team.wait_pods(1, running)
    probe = manifest("v1", "Pod", "probe", spec={"containers": [{"name": "main", "image": "a", "command": ["true"]}]})
    probe["metadata"] |= {key: first["metadata"][key] for key in ("labels", "annotations", "ownerReferences")}

    def is_known():
        return annotations(team.create(probe, dry_run=True)).get("gangway.dev/observed") == "would wait in queue main"

    team.wait(is_known, "Gangway to know the run")
    team.finish(first)
    team.wait_phase(run)
    notes = [annotations(each)["gangway.dev/observed"] for each in team.pods(run) if uid(each) != uid(first)]
    assert notes == ["would wait in queue main with gang train of 5"] * 5
