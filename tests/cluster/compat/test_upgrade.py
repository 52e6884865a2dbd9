"""Runs that a release has begun are seen through by today's build, with a spell in which both serve."""

import pytest

import situations
from flows import gang, started, succeeds
from lab import Options, StandInCluster, Team
from lab.history import usage
from lab.objects import at_work, is_seat, phase, uid, working
from lab.releases import build_release, folder_of
from lab.tools import gangway_binary
from sweeps import seated_sweep, see_through

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("release", [each.name for each in situations.RECORDS.iterdir()])
def test_an_upgrade_in_the_middle(release, monkeypatch):
    today = gangway_binary()
    monkeypatch.setenv("GANGWAY_BIN", str(build_release(release)))
    monkeypatch.setenv("GANGWAY_CHART", str(folder_of(release) / "charts/gangway"))
    with StandInCluster(Options(replicas=2)) as cluster:
        teams = [Team(cluster) for _ in situations.recorded_for(release)]
        for situation, team in zip(situations.recorded_for(release), teams, strict=True):
            situation(team)
        pods_before = [len(started(team)) for team in teams]

        def replace(replica):
            assert replica.stop() == 0
            replica.command = (today, *replica.command[1:])
            replica.start()

        def run_a_gang():
            team = Team(cluster)
            succeeds(team, team.submit(gang(4, needs=4)))

        monkeypatch.undo()
        cluster.gangway.upgrade_chart()
        # The follower goes first. Both then answer reviews, with the release leading, and then with today's build.
        leader, follower = sorted((0, 1), key=lambda each: -cluster.gangway.metric("gangway_leader", each))
        replace(cluster.gangway.replicas[follower])
        run_a_gang()
        cluster.gangway.replicas[leader].restart()
        cluster.wait(lambda: cluster.gangway.metric("gangway_leader", follower), "today's build to lead")
        run_a_gang()
        replace(cluster.gangway.replicas[leader])

        assert [len(started(team)) for team in teams] == pods_before
        for team in teams:
            assert set(map(phase, situations.see_through(team))) == {"Succeeded"}
            team.assert_clean()


def test_a_leader_of_the_last_release_lets_steps_finish_on_their_seats():
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        team = Team(cluster)
        run, pods = seated_sweep(team)
        [replica] = cluster.gangway.replicas
        replica.stop()
        replica.command = (build_release("fab6017"), *replica.command[1:])
        replica.start()
        team.wait(lambda: len(team.workloads(is_seat)) == 2, "the seat that waits to be deleted")
        assert set(map(uid, team.pods(run, working))) == set(map(uid, pods))
        see_through(team, run)
        assert team.history.peak("pods", at_work) == team.history.peak("workloads", usage) == 2
        assert len(started(team)) == 6
