"""What a real kubelet says of a container that cannot start, and a job that stops with its run."""

import json

import pytest

from flows import pod, template, wait_reason, workflow
from lab.objects import admitted, controller, manifest, name, running, uid

pytestmark = pytest.mark.real_kubelet
RBAC = "rbac.authorization.k8s.io"


@pytest.mark.lab_node
@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"image": "missing"}, "container main cannot start: ErrImageNeverPull"),
        ({"envFrom": [{"secretRef": {"name": "absent"}}]}, 'CreateContainerConfigError: secret "absent" not found'),
    ],
    ids=["image", "secret"],
)
def test_a_container_that_cannot_start_is_named(team, fields, reason):
    work = pod("work")
    work["container"] |= fields
    run = team.submit(workflow(work))
    wait_reason(team, run, reason)
    team.delete(run)


def test_a_jobs_containers_stop_with_pause_now_and_start_again(team):
    rules = [{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "get"]}]
    team.create(manifest(f"{RBAC}/v1", "Role", "jobs", rules=rules))
    role, account = {"apiGroup": RBAC, "kind": "Role", "name": "jobs"}, {"kind": "ServiceAccount", "name": "default"}
    team.create(manifest(f"{RBAC}/v1", "RoleBinding", "jobs", roleRef=role, subjects=[account]))
    # It exits with 0 on SIGTERM, which must not complete the job.
    script = "trap 'exit 0' TERM; sleep 600 & wait"
    container = {"name": "main", "image": "busybox", "command": ["sh", "-c", script]}
    container["resources"] = {"requests": {"cpu": 1}}
    spec = {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    job = json.dumps(manifest("batch/v1", "Job", "train", spec=spec))
    resource = {"action": "create", "setOwnerReference": True, "successCondition": "status.succeeded > 0"}
    run = team.submit(workflow(template("launch", {"resource": resource | {"manifest": job}})))

    def is_jobs(each):
        return controller(each)["kind"] == "Job"

    [first] = team.wait_pods(1, lambda each: is_jobs(each) and running(each))
    assert team.gangway("pause", "--now", name(run)).returncode == 0
    team.wait(lambda: not team.pods(where=is_jobs) and not team.workloads(admitted), "the job to stop")
    assert team.gangway("resume", name(run)).returncode == 0
    [second] = team.wait_pods(1, lambda each: is_jobs(each) and running(each))
    assert uid(second) != uid(first)
    team.delete(run)
