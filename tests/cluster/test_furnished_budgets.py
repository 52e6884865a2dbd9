"""Slots and reservations in furnished namespaces: they are charged, placed and ordered as their pods would be."""

import json

import pytest

from flows import call, gang, pod, started, steps, succeeds, wait_reason, workflow
from lab import furnishings
from lab.api import ApiError
from lab.furnishings import CREDITS, DEVICE, EXCLUDED, FURNISHED, GPU, RENAMED
from lab.history import usage
from lab.objects import admitted, labels, merged, name, released, running
from lab.tools import release_of
from pipelines import HOLD, pipeline_run, task

pytestmark = pytest.mark.cluster(**FURNISHED)
RUNS = "gangway.dev/runs"
IN_A_RACK = {"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": furnishings.RACK}}}


def budgets(team):
    return [each for each in team.history.order("workloads", admitted) if "gangway.dev/role" in labels(each)]


def nodes_used(team):
    return [each["spec"]["nodeName"] for each in team.history.order("pods", running)]


@pytest.mark.parametrize("slot_queue", ["main", "slots"])
def test_a_slot_takes_nothing_from_a_limit_range(team, slot_queue):
    furnishings.limit_range(team, {"min": {"cpu": "100m"}, "defaultRequest": {"cpu": "500m"}}, {"min": {"cpu": 1}})
    team.queue("main", {"cpu": "1500m", RUNS: 1})
    team.queue("slots", {"cpu": 0, "memory": 0, RUNS: 1})
    succeeds(team, team.submit(workflow(pod("work"), admit="run", slot_queue=slot_queue)))
    assert [(usage(each), usage(each, RUNS)) for each in budgets(team)] == [(0, 1)]


def test_declared_requests_may_be_above_a_limit_ranges_most(team):
    container = {"max": {"cpu": 2}, "default": {"cpu": 1}, "defaultRequest": {"cpu": 0}}
    furnishings.limit_range(team, container, {"max": {"cpu": 3}})
    succeeds(team, team.submit(gang(4, gang=False, needs=4, run={"requests": "{cpu: 11}"})))
    assert [usage(each) for each in budgets(team)] == [11]


@pytest.mark.parametrize(("added_by", "asked_for"), [("limit range", [4.4]), ("injector", [4, 4.4])])
def test_a_daemon_and_its_workers_have_room_for_what_the_cluster_adds(team, added_by, asked_for):
    if added_by == "injector":
        furnishings.inject_sidecar(team, {"cpu": "100m"})
    else:
        furnishings.limit_range(team, {"defaultRequest": {"cpu": "100m", "memory": "128Mi"}})
    main = steps("main", call("leader"), call("work", times=3))
    leader, work = pod("leader", fields={"daemon": True}), pod("work", gang=True, needs=3)
    succeeds(team, team.submit(workflow(main, leader, work, admit="reserve")))
    assert len(budgets(team)) == 1
    held = [round(usage(each.object), 3) for each in team.history.changes("workloads") if admitted(each.object)]
    assert list(dict.fromkeys(held))[: len(asked_for)] == asked_for


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_runtimes_overhead_is_foreseen_for_the_steps_that_have_it(team, engine):
    runtime = {"runtimeClassName": furnishings.runtime_class(team, {"cpu": 2})}
    if engine == "argo":
        main = steps("main", [call("plain"), call("boxed")])
        flow = workflow(main, pod("plain"), pod("boxed", fields={"podSpecPatch": json.dumps(runtime)}))
    else:
        own = [{"pipelineTaskName": "boxed", "podTemplate": runtime}]
        flow = pipeline_run(task("plain"), task("boxed"), taskRunSpecs=own)
    succeeds(team, team.submit(flow, labels={"gangway.dev/admit": "reserve"}))
    assert team.history.peak("workloads", usage) == usage(budgets(team)[0]) == 4


def test_a_quota_on_pods_holds_inside_a_reservation(team):
    team.queue("main", {"cpu": 8, "pods": 2})
    succeeds(team, team.submit(gang(4, gang=False, needs=2, seconds=1, run={"requests": "{cpu: 5}"})))
    assert team.history.peak("pods", released) == 2
    assert [(usage(each), usage(each, "pods")) for each in budgets(team)] == [(5, 2)]


def test_a_slot_among_a_queues_pods_is_told_of_slot_queues(team):
    team.queue("main", {"pods": 1, RUNS: 1})
    team.api.warnings.clear()
    run = team.submit(workflow(pod("work"), admit="run"))
    assert any("slot-queue" in each for each in team.api.warnings)
    wait_reason(team, run, "each slot takes one of that queue's pods, so give slots a gangway.dev/slot-queue")
    team.delete(run)


def test_a_reservation_is_exactly_its_peak(team):
    furnishings.pool(team, "plain")
    furnishings.pool(team, "gpu", taint=GPU)
    team.queue(flavors={"plain": {}, "gpu": {GPU: 8}})
    small = pod("small", cpu=2, requests={"memory": "16Gi", GPU: 1}, needs=3)
    large = pod("large", cpu=4, requests={"memory": "4Gi", GPU: 2}, needs=4)
    main = steps("main", call("small", times=3), call("large", times=4))
    succeeds(team, team.submit(workflow(main, small, large, admit="reserve")))
    assert [[usage(each, key) for key in ("cpu", "memory", GPU)] for each in budgets(team)] == [[16, 48 * 2**30, 8]]
    assert set(nodes_used(team)) == {team.scoped("gpu")}


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_reservation_gives_quota_back_as_its_run_narrows(team, engine):
    team.queue("main", {"cpu": 3})
    if engine == "argo":
        flow = workflow(
            steps("main", call("wide", times=3), call("last")), pod("wide", needs=3), pod("last", hold=True)
        )
    else:
        flow = pipeline_run(task("wide", {"lab/needs": "3"}, over=3), task("last", HOLD, runAfter=["wide"]))
    run = team.submit(flow, labels={"gangway.dev/admit": "reserve"})
    last = team.wait(lambda: [each for each in team.pods(run, running) if "last" in name(each)], "the last step")
    team.wait_phase(team.submit(workflow(pod("other", cpu=2))), "Succeeded")
    assert [usage(team.get(each)) for each in budgets(team)] == [1]
    team.finish(last)
    succeeds(team, run)


@pytest.mark.parametrize("how", [{"admit": "reserve"}, {"requests": "{cpu: 3}"}], ids=["peak", "declared"])
def test_steps_land_on_the_nodes_that_they_tolerate_and_select(team, how):
    furnishings.pool(team, "plain")
    wanted = furnishings.pool(team, "spot", taint="spot")
    team.queue(flavors={"plain": {}, "spot": {}})
    fields = {"tolerations": [furnishings.toleration("spot")], "affinity": furnishings.affinity(wanted)}
    succeeds(team, team.submit(gang(2, fields=fields, needs=2, run=how)))
    assert nodes_used(team) == [team.scoped("spot")] * 2
    assert len(budgets(team)) == 1


def test_a_renamed_resource_brings_its_flavor(team):
    furnishings.pool(team, "cards", taint="cards", tolerated_by="flavor")
    team.flavor("any")
    groups = [
        {
            "coveredResources": [key],
            "flavors": [{"name": team.scoped(flavor), "resources": [{"name": key, "nominalQuota": 2}]}],
        }
        for key, flavor in (("cpu", "any"), (CREDITS, "cards"))
    ]
    team.queue(resourceGroups=groups)
    team.api.warnings.clear()
    succeeds(team, team.submit(workflow(pod("work", requests={RENAMED: 1, EXCLUDED: 1}), admit="reserve")))
    assert not team.api.warnings
    assert nodes_used(team) == [team.scoped("cards")]


@pytest.mark.parametrize("admit", ["run", "reserve"])
def test_a_budget_has_the_priority_of_its_pods(team, admit):
    team.queue("main", {RUNS: 1})
    furnishings.pod_priority(team, "usual", 1000, default=True)
    urgent = {"priorityClassName": furnishings.pod_priority(team, "urgent", 5000)}
    for fields in (None, urgent):
        succeeds(team, team.submit(workflow(pod("work", fields=fields), admit=admit)))
    assert [each["spec"]["priority"] for each in budgets(team)] == [1000, 5000]


def test_what_a_reservation_cannot_hold_is_refused_with_the_fix(team):
    furnishings.racks(team, "racked", count=1, nodes=1, capacity={"cpu": 1})
    team.queue("racked", flavors={"racked": {}})
    claims = {"podSpecPatch": json.dumps({"resourceClaims": furnishings.device_claims(team, 4)})}
    urgent = {"priorityClassName": furnishings.pod_priority(team, "urgent", 5000)}
    for cause, templates in {
        "has resourceClaims": [pod("work", fields=claims)],
        "asks Kueue for a topology": [merged(pod("work"), IN_A_RACK)],
        "queue racked is topology-aware": [pod("work", queue="racked")],
        "have the priorities 0 and 5000": [steps("main", call("a"), call("b")), pod("a"), pod("b", fields=urgent)],
    }.items():
        with pytest.raises(ApiError, match=cause):
            team.submit(workflow(*templates, admit="reserve"))


def test_neighbours_in_rank_are_neighbours_in_the_rack_after_a_requeue_too(team):
    furnishings.racks(team, "racked", count=1, nodes=3, capacity={"cpu": 2})
    team.queue(flavors={"racked": {"cpu": 6}}, preemption=True)
    worker = merged(pod("work", gang=True, hold=True, on_eviction="retry"), IN_A_RACK)
    run = team.submit(workflow(steps("main", call("work", times=6)), worker))

    def check_neighbours():
        members = team.wait_pods(6, running, run)
        node = {int(each["metadata"]["annotations"]["gangway.dev/rank"]): each["spec"]["nodeName"] for each in members}
        assert [node[rank] for rank in (0, 2, 4)] == [node[rank] for rank in (1, 3, 5)]
        return members

    check_neighbours()
    urgent = team.submit(workflow(pod("urgent"), priority=team.priority("high", 100)))
    team.wait_phase(urgent, "Succeeded")
    team.finish(check_neighbours())
    succeeds(team, run)
    assert len(started(team)) == 13


def test_an_authors_index_label_does_not_hang_a_retry(team):
    indexed = {
        "labels": {"rank": "{{inputs.parameters.rank}}"},
        "annotations": {"kueue.x-k8s.io/pod-group-pod-index-label": "rank"},
    }
    worker = merged(
        pod("work", inputs=["rank"], fields={"retryStrategy": {"limit": 1}}, gang=True, hold=True),
        {"metadata": indexed},
    )
    run = team.submit(workflow(steps("main", call("work", times=3, args={"rank": "{{item}}"})), worker))
    members = sorted(team.wait_pods(3, running), key=lambda each: labels(each)["rank"])
    team.finish(members[:2])
    team.finish(members[2], 1)
    team.finish(team.wait_pods(1, running))
    succeeds(team, run)


def test_a_gang_with_device_claims_starts_whole_and_is_charged(team):
    if release_of("kueue").startswith("v0.17."):
        pytest.skip("this Kueue ignores claims unless a feature gate is set")
    furnishings.devices(team, 8)
    team.queue("main", {DEVICE: 4})
    fields = {"podSpecPatch": json.dumps({"resourceClaims": furnishings.device_claims(team, 2)})}
    succeeds(team, *(team.submit(gang(2, fields=fields, needs=2, seconds=1)) for _ in range(2)))
    assert team.history.peak("workloads", lambda each: usage(each, DEVICE)) == 4
    assert team.history.peak("pods", released) == 2


def with_a_volume(team, **settings):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    team.create(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": team.scoped("source")}, "spec": volume}
    )
    claim["volumeName"] = team.scoped("source")
    made = {"name": "source", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    team.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": made, "spec": claim})
    build = task("build", workspaces=[{"name": "source", "workspace": "source"}])
    build["taskSpec"]["workspaces"] = [{"name": "source"}]
    flow = pipeline_run(build, workspaces=[{"name": "source", "persistentVolumeClaim": {"claimName": "source"}}])
    flow["spec"]["pipelineSpec"]["workspaces"] = [{"name": "source"}]
    return team.submit(flow, labels=settings)


@pytest.mark.parametrize("admit", ["step", "reserve"])
def test_tektons_affinity_assistant_goes_to_the_flavors_nodes(team, admit):
    furnishings.pool(team, "full")
    furnishings.pool(team, "ci", taint="ci", tolerated_by="flavor")
    team.queue(flavors={"ci": {}} | ({"full": {}} if admit == "reserve" else {}))
    succeeds(team, with_a_volume(team, **{"gangway.dev/admit": admit}))
    assert nodes_used(team) == [team.scoped("ci")] * 2


def test_an_assistant_whose_flavor_is_open_gets_a_warning(team):
    furnishings.pool(team, "a")
    furnishings.pool(team, "b")
    team.queue(flavors={"a": {}, "b": {}})
    team.api.warnings.clear()
    team.delete(with_a_volume(team))
    assert any("affinity assistant" in each for each in team.api.warnings)
