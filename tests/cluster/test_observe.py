"""gangway.dev/enabled=observe reports, and holds nothing."""

from lab import ROOT
from lab.objects import QUEUE, annotations, gates, load, merged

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
    notes = {annotations(pod)["gangway.dev/observed"] for pod in team.pods(run)}
    assert notes <= {"would wait in queue main with gang train of 5", "would be queued once its run is known"}
    assert team.history.peak("pods", lambda pod: bool(gates(pod))) == 0
    assert not team.history.objects("workloads")
    assert not [key for key in annotations(team.get(run)) if key.startswith("gangway.dev/")]
