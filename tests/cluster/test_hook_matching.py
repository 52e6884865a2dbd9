"""Which requests the API server sends to each of the chart's hooks.

Nothing listens, and the hook under test is the only one registered and fails closed. So a request is refused, with that
hook's name, exactly when it matches.
"""

import contextlib

import pytest

from lab import ApiError, chart
from lab.objects import manifest, merged

pytestmark = pytest.mark.cluster(replicas=0)

ARGO, TEKTON = "argoproj.io/v1alpha1", "tekton.dev/v1"
POD_SPEC = {"containers": [{"name": "main", "image": "busybox", "command": ["true"]}], "restartPolicy": "Never"}
KUEUES, OURS, OTHER = "kueue.x-k8s.io/admission", "gangway.dev/admission", "example.com/other"
MANAGED = {"gangway.dev/managed": "true"}
TASK = {"steps": POD_SPEC["containers"]}


def owned_by(api_version, kind, controller=True):
    return {
        "ownerReferences": [
            {"apiVersion": api_version, "kind": kind, "name": "o", "uid": "o", "controller": controller}
        ]
    }


def pod(name="p", gates=(), **metadata):
    return manifest("v1", "Pod", name, metadata=metadata, spec=POD_SPEC | gated(*gates)["spec"])


def gated(*gates):
    return {"spec": {"schedulingGates": [{"name": gate} for gate in gates]}}


def job(**metadata):
    return manifest("batch/v1", "Job", "j", metadata=metadata, spec={"template": {"spec": POD_SPEC}})


def task_run(**metadata):
    return manifest(TEKTON, "TaskRun", "t", metadata=metadata, spec={"taskSpec": TASK, "status": "TaskRunPending"})


STEP = pod(**owned_by(ARGO, "Workflow"))
WORKFLOW = manifest(
    ARGO, "Workflow", "w", spec={"suspend": True, "entrypoint": "main", "templates": [{"name": "main", "suspend": {}}]}
)
PIPELINE_RUN = manifest(TEKTON, "PipelineRun", "p", spec={"pipelineRef": {"name": "p"}, "status": "PipelineRunPending"})
TEMPLATE = manifest(ARGO, "WorkflowTemplate", "t", spec={"entrypoint": "main"})


class Hook:
    def __init__(self, team, name):
        self.team, self.name = team, f"{name}.gangway.dev"

    def is_called_by(self, request):
        try:
            request()
        except ApiError as error:
            if f'failed calling webhook "{self.name}"' not in error.message:
                raise
            return True
        return False

    def sees_create(self, obj, team=None, api=None):
        return self.is_called_by(
            lambda: (api or self.team.api).create(obj, (team or self.team).namespace, dry_run=True)
        )

    def sees_patch(self, obj, patch, subresource=""):
        path = self.team.api.resource(obj["kind"]).path(self.team.namespace, obj["metadata"]["name"])
        url = f"{path}/{subresource}".rstrip("/") + "?dryRun=All"
        return self.is_called_by(lambda: self.team.api.request("PATCH", url, patch, "application/merge-patch+json"))


@pytest.fixture(scope="module")
def configurations():
    return [each for each in chart.render() if "webhooks" in each]


@pytest.fixture
def register(team, configurations):
    """Registers one hook. A last hook that refuses a certain ConfigMap shows when the API server has loaded it."""

    def only(name):
        [(configuration, hook)] = [
            (each, hook)
            for each in configurations
            for hook in each["webhooks"]
            if hook["name"] == f"{name}.gangway.dev"
        ]
        hook = hook | {"failurePolicy": "Fail", "clientConfig": {"url": "https://127.0.0.1:1"}}
        rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        marker = merged(
            hook, {"name": "marker.gangway.dev", "rules": [rule], "matchConditions": None, "namespaceSelector": None}
        )
        marker["objectSelector"] = {"matchLabels": {"marker": team.namespace}}
        made = team.create(configuration | {"webhooks": [hook, marker]})
        probe = manifest("v1", "ConfigMap", "probe", metadata={"labels": {"marker": team.namespace}})

        def is_loaded():
            return Hook(team, "marker").sees_create(probe)

        team.wait(is_loaded, "the hook to be loaded")
        cleanup.callback(team.wait, lambda: not is_loaded(), "the hook to be dropped")
        cleanup.callback(team.delete, made)
        return Hook(team, name)

    with contextlib.ExitStack() as cleanup:
        yield only


def test_pods_hook_sees_only_pods_that_an_engine_made(register):
    hook = register("pods")
    assistant = {"app.kubernetes.io/component": "affinity-assistant"}
    assert hook.sees_create(STEP)
    assert hook.sees_create(pod(**owned_by(TEKTON, "TaskRun")))
    assert hook.sees_create(pod(**owned_by(ARGO, "WorkflowArtifactGCTask", controller=False)))
    assert hook.sees_create(pod(labels=assistant | {"tekton.dev/pipelineRun": "p"}))

    assert not hook.sees_create(pod())
    assert not hook.sees_create(pod(labels=assistant))
    assert not hook.sees_create(pod(labels={"workflows.argoproj.io/workflow": "w"}))
    assert not hook.sees_create(pod(**owned_by(ARGO, "Workflow", controller=False)))
    assert not hook.sees_create(pod(**owned_by("example.com/v1", "Workflow")))


@pytest.mark.parametrize(("name", "label"), [("pods", "true"), ("pods.observe", "observe")])
def test_a_hook_sees_only_the_namespaces_of_its_mode(register, make_team, name, label):
    teams = {value: make_team(labels={"gangway.dev/enabled": value}) for value in ("true", "observe", "false", None)}
    hook = register(name)
    assert [value for value, team in teams.items() if hook.sees_create(STEP, team)] == [label]


def test_gangways_own_namespace_cannot_opt_in(team, register):
    team.api.apply(manifest("v1", "Namespace", chart.NAMESPACE, metadata={"labels": {"gangway.dev/enabled": "true"}}))
    team.api.apply(manifest("v1", "ServiceAccount", "default", chart.NAMESPACE))
    hook = register("pods")
    assert not hook.is_called_by(lambda: team.api.create(STEP, chart.NAMESPACE, dry_run=True))


def test_marked_pods_hook_sees_only_an_engines_pod_that_comes_with_our_label(register):
    hook = register("marked-pods")
    assert hook.sees_create(merged(STEP, {"metadata": {"labels": MANAGED}}))
    assert not hook.sees_create(STEP)
    assert not hook.sees_create(pod(labels=MANAGED))


def test_timeouts_hook_sees_only_runs_that_have_none(register):
    hook = register("timeouts")
    assert hook.sees_create(PIPELINE_RUN)
    assert hook.sees_create(task_run(**owned_by(TEKTON, "PipelineRun")))
    assert not hook.sees_create(merged(PIPELINE_RUN, {"spec": {"timeouts": {"pipeline": "1h"}}}))
    assert not hook.sees_create(merged(task_run(), {"spec": {"timeout": "0"}}))


def test_lift_hook_sees_our_pods_only_until_kueue_has_let_them_go(team, register):
    queued, let_go = {"kueue.x-k8s.io/managed": "true"}, {"kueue.x-k8s.io/podset": "main"}
    lifted = merged(gated(OURS), {"metadata": {"labels": let_go}})
    waiting = team.create(pod("waiting", [KUEUES, OURS], labels=MANAGED | queued))
    admitted = team.create(pod("admitted", [OURS], labels=MANAGED | queued | let_go))
    unqueued = team.create(pod("unqueued", [OURS], labels=MANAGED))
    unmanaged = team.create(pod("unmanaged", [KUEUES, OURS], labels=queued))
    hook = register("lift")
    assert hook.sees_patch(waiting, lifted)

    assert not hook.sees_patch(admitted, gated())
    assert not hook.sees_patch(unqueued, gated())
    assert not hook.sees_patch(unmanaged, lifted)


def test_helpers_hook_sees_only_the_affinity_assistants_stateful_set(team, register):
    def stateful_set(labels):
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}
        spec["template"]["spec"] = {"containers": POD_SPEC["containers"]}
        return manifest("apps/v1", "StatefulSet", "s", metadata={"labels": labels}, spec=spec)

    assistant, of_a_run = {"app.kubernetes.io/component": "affinity-assistant"}, {"tekton.dev/pipelineRun": "p"}
    hook = register("helpers")
    assert hook.sees_create(stateful_set(assistant | of_a_run))
    assert not hook.sees_create(stateful_set(assistant))
    assert not hook.sees_create(stateful_set(of_a_run))


def with_condition(kind, reason="", **status):
    return {"status": {"conditions": [{"type": kind, "status": "True", "reason": reason}], **status}}


def test_status_hook_sees_only_kueues_evictions(team, register):
    plain = team.create(pod("plain", [OTHER], labels=MANAGED))
    unmanaged = team.create(pod("unmanaged", [OTHER]))
    hook = register("status")
    assert hook.sees_patch(plain, with_condition("TerminationTarget"), "status")

    assert not hook.sees_patch(plain, {"status": {"conditions": None}}, "status")
    assert not hook.sees_patch(unmanaged, with_condition("TerminationTarget"), "status")


def exited_at(time, code=0):
    end = {"exitCode": code, "finishedAt": time}
    return {"status": {"containerStatuses": [{"name": "main", "state": {"terminated": end}}]}}


def test_ends_hook_sees_only_the_end_of_a_disrupted_pod(team, register):
    kept = {"labels": MANAGED, "finalizers": ["example.com/keep"]}
    plain, deleted, done = (team.create(pod(each, [OTHER], **kept)) for each in ("plain", "deleted", "done"))
    hidden = team.create(pod("hidden", [OTHER], annotations={"gangway.dev/ended": "true"}, **kept))
    marked = team.create(pod("marked", [OTHER], labels=MANAGED, annotations={"gangway.dev/stopped": "why"}))
    deadline = {"env": [{"name": "ARGO_DEADLINE", "value": "2030-01-01T00:00:00Z"}]}
    timed = pod("timed", [OTHER], labels=MANAGED)
    timed = team.create(merged(timed, {"spec": {"containers": [POD_SPEC["containers"][0] | deadline]}}))
    failed = {"status": {"phase": "Failed"}}
    killed = {"status": {"phase": "Running", "conditions": [{"type": "PodReadyToStartContainers", "status": "False"}]}}
    team.patch(done, failed, "status")
    hook = register("ends")
    for each in (deleted, done, hidden):
        team.delete(each)
    exited = exited_at(None)
    assert hook.sees_patch(deleted, failed, "status")
    assert hook.sees_patch(deleted, exited, "status")
    assert hook.sees_patch(hidden, {"status": {"message": "other"}}, "status")
    assert hook.sees_patch(plain, with_condition("DisruptionTarget", "TerminationByKubelet", phase="Failed"), "status")

    assert hook.sees_patch(marked, exited, "status")
    assert hook.sees_patch(plain, merged(failed, {"status": {"reason": "OutOfcpu"}}), "status")
    assert hook.sees_patch(plain, merged(exited, killed), "status")
    assert hook.sees_patch(timed, exited_at("2030-01-01T00:00:00Z"), "status")

    crashed = merged(exited_at("2030-01-01T00:00:00Z", code=1), failed)
    for own_end in (exited, crashed, merged(exited, {"status": {"phase": "Succeeded"}})):
        assert not hook.sees_patch(plain, own_end, "status")
    assert not hook.sees_patch(timed, exited_at("2029-12-31T23:59:59Z"), "status")
    assert not hook.sees_patch(done, {"status": {"message": "other"}}, "status")
    for each in (plain, deleted, hidden):
        assert not hook.sees_patch(each, with_condition("TerminationTarget"), "status")


@pytest.mark.parametrize("name", ["runs", "validate"])
def test_run_hooks_see_runs_and_not_the_tasks_of_a_pipeline(register, name):
    hook = register(name)
    assert hook.sees_create(WORKFLOW)
    assert hook.sees_create(PIPELINE_RUN)
    assert hook.sees_create(merged(PIPELINE_RUN, {"metadata": owned_by(TEKTON, "PipelineRun")}))
    assert hook.sees_create(task_run())
    assert not hook.sees_create(task_run(**owned_by(TEKTON, "PipelineRun")))


def test_resume_hook_sees_only_a_hold_being_cleared_or_our_notes_overwritten(team, register):
    workflow, pipeline_run, task = (team.create(each) for each in (WORKFLOW, PIPELINE_RUN, task_run()))
    free = team.submit(merged(WORKFLOW, {"spec": {"suspend": None}}), name="free")
    hook = register("resume")
    assert hook.sees_patch(workflow, {"spec": {"suspend": None}})
    assert hook.sees_patch(workflow, {"spec": {"suspend": False}})
    assert hook.sees_patch(pipeline_run, {"spec": {"status": None}})
    assert hook.sees_patch(task, {"spec": {"status": ""}})
    assert hook.sees_patch(task, {"metadata": {"annotations": {"gangway.dev/ledger": "{}"}}})

    assert not hook.sees_patch(workflow, {"spec": {"shutdown": "Stop"}})
    assert not hook.sees_patch(free, {"spec": {"shutdown": "Stop"}})
    assert not hook.sees_patch(pipeline_run, {"spec": {"status": "Cancelled"}})


def test_jobs_hook_sees_only_jobs_from_steps_or_other_queues(team, register):
    launcher = team.create(pod("launcher", [OTHER]))
    as_pod = team.api.as_user(team.api.token(team.namespace, "default", launcher))
    as_account = team.api.as_user(team.api.token(team.namespace, "default"))
    hook = register("jobs")
    assert hook.sees_create(job(**owned_by(ARGO, "Workflow", controller=False)))
    assert hook.sees_create(job(), api=as_pod)
    assert hook.sees_create(job(annotations={"scheduling.x-k8s.io/suspend": "true"}))

    assert not hook.sees_create(job())
    assert not hook.sees_create(job(), api=as_account)


@pytest.mark.parametrize(
    ("name", "kind"), [("validate", "WorkflowTemplate"), ("cluster-templates", "ClusterWorkflowTemplate")]
)
def test_validation_sees_templates_when_they_are_made_or_edited(team, register, name, kind):
    template = team.create(TEMPLATE | {"kind": kind})
    hook = register(name)
    assert hook.sees_create(merged(TEMPLATE, {"kind": kind, "metadata": {"name": "new"}}))
    assert hook.sees_patch(template, {"spec": {"entrypoint": "other"}})
    assert hook.sees_patch(template, {"metadata": {"labels": {"a": "b"}}})
    assert hook.sees_patch(template, {"metadata": {"annotations": {"a": "b"}}})

    assert not hook.sees_patch(template, {"metadata": {"finalizers": ["example.com/keep"]}})


def test_the_api_server_accepts_the_whole_chart_under_the_restricted_standard(team, make_team):
    strict = make_team(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    rendered = chart.render({"networkPolicy": {"enabled": True}}, namespace=strict.namespace)
    for obj in rendered:
        strict.create(obj, dry_run=obj["kind"] not in ("ServiceAccount", "PriorityClass"))
    [deployment] = [each for each in rendered if each["kind"] == "Deployment"]
    own_pod = manifest("v1", "Pod", "gangway", spec=deployment["spec"]["template"]["spec"])
    assert strict.create(own_pod, dry_run=True)["spec"]["priority"] == 1_000_000_000
