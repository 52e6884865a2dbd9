"""Kueue's own controller for ProvisioningRequests, with the test as the autoscaler."""

import pytest

from disruptions import assert_no_retry_used, wait_replaced
from flows import gang, succeeds, wait_event
from lab import ROOT
from lab.objects import holds, load, manifest, now, running, uid

pytestmark = pytest.mark.disposable

KUEUE = "kueue.x-k8s.io/v1beta2"


def provision_through_requests(team):
    team.api.create(load(next(ROOT.glob(".tools/src/autoscaler/config/crd/*provisioningrequests.yaml")))[0])
    team.wait(lambda: team.api.serves("provisioningrequests"), "the CRD to be served")
    team.cluster["kueue"].restart()
    own = team.scoped("nodes")
    team.create(manifest(KUEUE, "ProvisioningRequestConfig", own, spec={"provisioningClassName": "example.com"}))
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": own}
    spec = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}
    check = team.create(manifest(KUEUE, "AdmissionCheck", own, spec=spec))
    team.wait(lambda: holds(team.get(check), "Active"), "the check to be active")
    team.queue("main", admissionChecksStrategy={"admissionChecks": [{"name": own}]})


def answer(team, request, *kinds):
    said = {"status": "True", "reason": "Test", "message": "", "lastTransitionTime": now()}
    team.patch(request, {"status": {"conditions": [said | {"type": each} for each in kinds]}}, "status")


def test_a_gang_whose_nodes_are_taken_back_asks_for_others(team):
    provision_through_requests(team)
    answered = set()

    def provide():
        def new_requests():
            return [each for each in team.list("provisioningrequests") if uid(each) not in answered]

        [request] = team.wait(new_requests, "a ProvisioningRequest")
        answered.add(uid(request))
        answer(team, request, "Provisioned")
        return request

    for mode in ({}, {"admit": "reserve"}):
        run = team.submit(gang(2, run=mode, hold=True))
        request = provide()
        first = team.wait_pods(2, running, run)
        answer(team, request, "Provisioned", "CapacityRevoked")
        provide()
        team.finish(wait_replaced(team, run, 2, first))
        succeeds(team, run)
        assert_no_retry_used(team, run)
        assert "Lost its provisioned capacity" in wait_event(team, run, "CapacityLost")
