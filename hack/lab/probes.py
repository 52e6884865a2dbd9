"""Whether the API server gets answers from a webhook. It loads a configuration, or a new CA, only after a moment."""

from .api import Api, ApiError
from .objects import Json, dig, manifest

_CONTAINER = {"name": "main", "image": "probe", "command": ["true"]}


def make_probe_namespace(api: Api, namespace: str) -> Json:
    made = api.apply(manifest("v1", "Namespace", namespace, metadata={"labels": {"gangway.dev/enabled": "true"}}))
    api.apply(manifest("v1", "ServiceAccount", "default", namespace))
    return made


def gangway_answers(api: Api, namespace: str) -> bool:
    owner = {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "name": "probe", "uid": "probe", "controller": True}
    # With that label it gets the hook that fails closed.
    metadata = {"ownerReferences": [owner], "labels": {"gangway.dev/managed": "true"}}
    pod = manifest("v1", "Pod", "probe", namespace, metadata=metadata, spec={"containers": [_CONTAINER]})
    try:
        api.create(pod, dry_run=True)
    except ApiError as error:
        # Kueue may be stopped on purpose, and its hook comes after ours.
        return "gangway.dev" not in error.message
    return True


def kueue_answers(api: Api) -> bool:
    try:
        api.create(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "lab-probe"), dry_run=True)
    except ApiError:
        return False
    return True


def tekton_webhook_answers(api: Api) -> bool:
    """Both of its hooks: one fills in a timeout, and the other refuses a task with no steps."""
    run = manifest("tekton.dev/v1", "TaskRun", "probe", "default", spec={"taskSpec": {"steps": [_CONTAINER]}})
    try:
        if not dig(api.create(run, dry_run=True), "spec", "timeout"):
            return False
        api.create(run | {"spec": {"taskSpec": {"steps": []}}}, dry_run=True)
    except ApiError as error:
        return "denied the request" in error.message
    return False
