"""Members that really call their rank 0, through a DNS server that caches names and misses."""

import re

import pytest

from disruptions import preempt, wait_replaced
from flows import SAMPLES, call, log_of, rank, steps, template, workflow
from lab.objects import annotations, load, manifest, name, running, uid
from lab.real import images

pytestmark = pytest.mark.lab_node

# The first lookup of each member comes before rank 0 has an address, or may.
CALLS_ITS_LEADER = """
trap 'exit 143' TERM
if [ $GANGWAY_RANK = 0 ]; then hostname >/tmp/who; httpd -p 8080 -h /tmp; fi
until leader=$(timeout 2 wget -qO- http://$GANGWAY_LEADER:8080/who); do sleep 0.2; done
echo "rank $GANGWAY_RANK of $GANGWAY_SIZE reached $leader."
while :; do sleep 1 & wait; done
"""


def wait_line(team, pod, pattern, timeout=None):
    return team.wait(lambda: re.search(pattern, log_of(team, pod)), f"{name(pod)} to print {pattern}", timeout)


def by_gang(members):
    gangs = {}
    for member in sorted(members, key=rank):
        gangs.setdefault(annotations(member)["gangway.dev/leader"], []).append(member)
    return list(gangs.values())


def test_two_gangs_of_one_run_reach_their_own_leaders_also_after_a_preemption(team):
    team.queue("main", {"cpu": 4}, preemption=True)
    container = {"image": "busybox", "command": ["sh", "-c", CALLS_ITS_LEADER], "resources": {"requests": {"cpu": 1}}}
    worker = template("worker", {"container": container}, gang=True, rendezvous="env")
    run = team.submit(workflow(steps("main", call("trial", times=2)), steps("trial", call("worker", times=2)), worker))

    def assert_reached(members):
        for gang in by_gang(members):
            said = [wait_line(team, each, r"rank (\d) of (\d) reached (.*)\.").groups() for each in gang]
            assert said == [(str(index), "2", name(gang[0])) for index in range(2)]

    first = team.wait_pods(4, running, run)
    assert_reached(first)
    preempt(team, 4)
    assert_reached(wait_replaced(team, run, 4, first))
    team.delete(run)
    team.assert_clean()


@pytest.mark.slow
def test_a_preempted_pytorch_gang_ends_with_the_weights_of_an_undisturbed_one(team, cluster):
    cluster.node.load(images.pytorch().archive())
    storage = {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteMany"]}
    team.queue("main", {"cpu": 4}, preemption=True)

    def submit(title):
        # The node's /run is its own.
        folder = {"hostPath": {"path": f"/run/{team.scoped(title)}"}}
        team.create(manifest("v1", "PersistentVolume", team.scoped(title), spec=storage | folder))
        return team.submit(load(SAMPLES / "training/two-trials.yaml")[0], title)

    def weights_after(run):
        team.wait_phase(run, timeout=600)
        team.assert_clean()
        found = [re.search(r"trial (\d), rank (\d): weights (.*)", log_of(team, each)) for each in team.pods(run)]
        return {each.group(1, 2): each[3] for each in found}

    undisturbed = weights_after(submit("calm"))
    assert undisturbed["0", "0"] == undisturbed["0", "1"] != undisturbed["1", "0"] == undisturbed["1", "1"]

    run = submit("disturbed")
    first = team.wait_pods(4, running, run)
    for member in first:
        wait_line(team, member, "saved epoch 3", timeout=300)
    preempt(team, 2)
    assert weights_after(run) == undisturbed
    resumed = [each for each in team.pods(run) if uid(each) not in map(uid, first)]
    assert len(resumed) == 2
    assert all(int(wait_line(team, each, r"from epoch (\d+)")[1]) > 3 for each in resumed)
