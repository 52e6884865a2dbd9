"""Kueue's own controller for ProvisioningRequests, with the test as the autoscaler."""

import pytest

from disruptions import KINDS, assert_no_retry_used, savers, wait_replaced
from flows import settings, started, succeeds, wait_event, wait_reason
from lab import ROOT
from lab.furnishings import pool
from lab.objects import holds, load, manifest, now, running, uid

pytestmark = pytest.mark.disposable

KUEUE = "kueue.x-k8s.io/v1beta2"
PARAMETER = {"provreq.kueue.x-k8s.io/maxRunDurationSeconds": "600"}


class Autoscaler:
    """Its check is on the flavor `scaled`. The queue has no other until a test gives it one."""

    def __init__(self, team):
        self.team, self.answered = team, set()
        team.api.create(load(next(ROOT.glob(".tools/src/autoscaler/config/crd/*provisioningrequests.yaml")))[0])
        team.wait(lambda: team.api.serves("provisioningrequests"), "the CRD to be served")
        team.cluster["kueue"].restart()
        self.check = team.scoped("nodes")
        config = {"provisioningClassName": "example.com", "retryStrategy": {"backoffBaseSeconds": 1}}
        team.create(manifest(KUEUE, "ProvisioningRequestConfig", self.check, spec=config))
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": self.check}
        spec = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}
        check = team.create(manifest(KUEUE, "AdmissionCheck", self.check, spec=spec))
        team.wait(lambda: holds(team.get(check), "Active"), "the check to be active")
        pool(team, "scaled")
        self.offer("scaled")

    def offer(self, *flavors):
        checks = {"admissionChecks": [{"name": self.check, "onFlavors": [self.team.scoped("scaled")]}]}
        self.team.queue("main", flavors={each: {"cpu": 2} for each in flavors}, admissionChecksStrategy=checks)

    def next_request(self):
        def new_requests():
            return [each for each in self.team.list("provisioningrequests") if uid(each) not in self.answered]

        [request] = self.team.wait(new_requests, "a ProvisioningRequest")
        self.answered.add(uid(request))
        return request

    def answer(self, request, *kinds):
        said = {"status": "True", "reason": "Test", "message": "", "lastTransitionTime": now()}
        self.team.patch(request, {"status": {"conditions": [said | {"type": each} for each in kinds]}}, "status")


def submit(team, engine, kind):
    size, values, admit = KINDS[kind]
    flow = savers(engine, size, **values)
    if engine == "argo":
        flow["spec"]["podMetadata"] = {"annotations": PARAMETER}
    return team.submit(flow, annotations=settings(admit=admit) | PARAMETER), size


@pytest.mark.parametrize("engine", ["argo", pytest.param("tekton", marks=pytest.mark.slow)])
def test_nodes_that_come_or_not_and_are_taken_back(team, engine):
    autoscaler = Autoscaler(team)
    for kind in KINDS:
        before = len(started(team))
        run, size = submit(team, engine, kind)
        request = autoscaler.next_request()
        assert request["spec"]["parameters"] == {"maxRunDurationSeconds": "600"}
        assert sum(each["count"] for each in request["spec"]["podSets"]) == size
        wait_reason(team, run, "nodes are on their way")
        autoscaler.answer(request, "Failed")
        request = autoscaler.next_request()
        assert len(started(team)) == before

        autoscaler.answer(request, "Provisioned")
        first = team.wait_pods(size, running, run)
        # A booking that runs out means nothing to pods that are on their nodes.
        autoscaler.answer(request, "Provisioned", "BookingExpired")
        autoscaler.answer(request, "Provisioned", "BookingExpired", "CapacityRevoked")
        autoscaler.answer(autoscaler.next_request(), "Provisioned")
        team.finish(wait_replaced(team, run, size, first))
        succeeds(team, run)
        assert len(started(team)) == before + 2 * size
        assert_no_retry_used(team, run)
        assert "Lost its provisioned capacity" in wait_event(team, run, "CapacityLost")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["argo", "tekton"])
@pytest.mark.parametrize("refusal", ["Failed", "BookingExpired"])
def test_what_never_gets_its_nodes_finishes_on_the_next_flavor(team, engine, refusal):
    autoscaler = Autoscaler(team)
    steady = pool(team, "steady")
    autoscaler.offer("scaled", "steady")
    for kind in KINDS:
        run, size = submit(team, engine, kind)

        def refuse_all(run=run):
            for request in team.list("provisioningrequests"):
                if uid(request) not in autoscaler.answered:
                    autoscaler.answered.add(uid(request))
                    autoscaler.answer(request, refusal)
            return team.pods(run, running)

        team.wait(refuse_all, "the run to start elsewhere", timeout=240)
        members = team.wait_pods(size, running, run)
        assert [each["spec"]["nodeSelector"] for each in members] == [steady] * size
        team.finish(members)
        succeeds(team, run)
        assert_no_retry_used(team, run)
