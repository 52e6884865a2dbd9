"""Each furnishing does to a plain step what the real thing does."""

import json

import pytest

from flows import call, pod, started, steps, succeeds, workflow
from lab import furnishings
from lab.furnishings import CREDITS, DEVICE, EXCLUDED, FURNISHED, GPU, RENAMED
from lab.history import usage
from lab.objects import admitted, labels, merged
from lab.tools import release_of

pytestmark = pytest.mark.cluster(**FURNISHED)


def patched(**spec):
    return {"podSpecPatch": json.dumps(spec)}


def test_a_step_is_charged_for_all_that_the_cluster_adds(team):
    furnishings.limit_range(team, {"defaultRequest": {"cpu": "250m"}})
    furnishings.inject_sidecar(team, {"cpu": "500m"})
    furnishings.pod_priority(team, "usual", 1000, default=True)
    quota = furnishings.resource_quota(team, {"requests.cpu": 10})
    furnishings.pool(team, "plain")
    furnishings.pool(team, "gpu", taint=GPU)
    team.queue(flavors={"plain": {}, "gpu": {GPU: 1, CREDITS: 2}})
    fields = patched(runtimeClassName=furnishings.runtime_class(team, {"cpu": 2}))
    run = team.submit(workflow(pod("work", requests={GPU: 1, RENAMED: 1, EXCLUDED: 1}, fields=fields, hold=True)))

    [workload] = team.wait(lambda: team.workloads(admitted), "the step to be admitted")
    # Argo's own container gets the default.
    assert [usage(workload, each) for each in ("cpu", GPU, CREDITS, RENAMED, EXCLUDED)] == [3.75, 1, 2, 0, 0]
    assert workload["spec"]["priority"] == 1000
    assert team.get(quota)["status"]["used"] == {"requests.cpu": "3750m"}
    team.finish(team.pods(run))
    succeeds(team, run)
    assert [each["spec"]["nodeName"] for each in team.pods(run)] == [team.scoped("gpu")]


def test_a_gang_lands_in_one_rack(team):
    furnishings.racks(team, "racked", count=2, nodes=2, capacity={"cpu": 1})
    team.queue(flavors={"racked": {}})
    in_a_rack = {"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": furnishings.RACK}}}
    run = team.submit(
        workflow(steps("main", call("work", times=2)), merged(pod("work", gang=True, needs=2), in_a_rack))
    )
    succeeds(team, run)
    nodes = [team.get("nodes", each["spec"]["nodeSelector"][furnishings.HOST]) for each in started(team)]
    assert len({labels(each)[furnishings.HOST] for each in nodes}) == 2
    assert len({labels(each)[furnishings.RACK] for each in nodes}) == 1


def test_claimed_devices_are_charged_and_found(team):
    if release_of("kueue").startswith("v0.17."):
        pytest.skip("this Kueue ignores claims unless a feature gate is set")
    furnishings.pool(team, "fitted")
    furnishings.devices(team, 2, "fitted")
    team.queue("main", {DEVICE: 2})
    run = team.submit(workflow(pod("work", fields=patched(resourceClaims=furnishings.device_claims(team, 2)))))
    succeeds(team, run)
    assert team.history.peak("workloads", lambda each: usage(each, DEVICE)) == 2
    assert [each["spec"]["nodeName"] for each in team.pods(run)] == [team.scoped("fitted")]
