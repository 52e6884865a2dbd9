"""The short form of `make chaos`, and proof that its checker sees each fault when one is planted."""

import pytest

from chaos import CLUSTER, mix
from chaos.key_storm import KeyStorm
from chaos.recorder import Recorder
from chaos.rollout import roll_during_creations
from chaos.storm import RATES, Storm
from lab.objects import admitted, finalizers, gates, name, nodes, running, terminating

pytestmark = pytest.mark.cluster(**CLUSTER)


@pytest.fixture
def recorder(team):
    recording = Recorder(team)
    yield recording
    recording.close()


def found(recorder, *kinds):
    return [(each.kind, each.subject) for each in recorder.verdict().findings if each.kind in kinds]


def ungate(team, pod):
    team.patch(pod, {"spec": {"schedulingGates": None}})


def waiting_gang(team, size):
    team.queue("main", {"cpu": 0})
    team.submit(mix.gang(size, {"lab/hold": "true"}))
    team.wait(team.workloads, "the gang's Workload")
    return team.wait_pods(size, gates)


def test_a_gang_that_is_let_past_the_queue_is_an_early_start(team, recorder):
    first, _ = waiting_gang(team, 2)
    ungate(team, first)
    assert found(recorder, "early start", "partial gang") == [("early start", name(first))]


def test_a_gang_that_is_let_go_without_a_member_is_partial(cluster, team, recorder):
    lost, survivor = waiting_gang(team, 2)
    cluster.gangway.kill()
    team.delete(lost)
    team.queue("main")
    team.wait(lambda: team.workloads(admitted), "Kueue to admit the gang")
    ungate(team, survivor)
    assert found(recorder, "early start", "partial gang") == [("partial gang", name(survivor))]


def test_a_run_that_ends_while_nobody_sweeps_is_a_leak(cluster, team, recorder):
    run = team.submit(mix.gang(2, {"lab/hold": "true"}))
    members = team.wait_pods(2, running)
    (workload,) = team.workloads()
    cluster.gangway.kill()
    team.delete(run)
    team.wait_pods(2, lambda pod: terminating(pod) and finalizers(pod))
    left = {f"Workload {name(workload)}", *(f"Pod {name(each)}" for each in members)}
    assert {subject for _, subject in found(recorder, "leak")} == left

    cluster.gangway.start()
    team.assert_clean()
    assert recorder.verdict().findings == []


def test_a_stopped_step_that_gangway_never_sees_is_a_false_success(team, recorder):
    # Kueue keeps the deleted pod for Argo to read while its peer runs.
    run = team.submit(mix.gang(2, {"lab/hold": "true", "lab/on-term": "0"}))
    member, peer = team.wait_pods(2, running)
    team.patch(member, {"metadata": {"labels": {"gangway.dev/managed": None}}})
    team.delete(member)
    team.wait(lambda: "Succeeded" in [each["phase"] for each in nodes(team.get(run)).values()], "Argo to read its end")
    team.finish(peer)
    assert found(recorder, "false success") == [("false success", name(member))]


def test_no_creation_fails_during_a_rollout(team):
    rollout = roll_during_creations(team, 100)
    assert rollout.failures == []
    assert rollout.created >= 100


@pytest.mark.parametrize(
    "order", ["", *(pytest.param(each, marks=pytest.mark.slow) for each in ("step", "fair", "oldest", "shortest"))]
)
def test_every_shape_of_run_survives_every_fault(team, order):
    storm = Storm(team, seed=1, order=order)
    outcome = storm.run(len(mix.SHAPES))
    storm.recorder.close()
    assert list(map(str, outcome.verdict.findings)) == []
    assert outcome.faults.keys() == RATES.keys()
    assert outcome.endings["Succeeded"] > 0
    assert outcome.verdict.counts["gang starts"] > 0


def test_concurrency_keys_survive_every_fault(team):
    storm = KeyStorm(team, seed=1)
    outcome = storm.run(30, keys=4)
    storm.close()
    assert list(map(str, outcome.verdict.findings)) == []
    assert outcome.verdict.counts["grants"] >= 4
    assert any(each.startswith("ended under") for each in outcome.verdict.counts)
