"""Kueue and the engines as pods: what their releases ship, with the lab's images and the options' configuration."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import yaml

from .. import configs, manifests
from ..api import Api
from ..objects import Json, name
from ..options import Options
from ..probes import kueue_answers, tekton_webhook_answers
from . import images


@dataclass(frozen=True)
class Install:
    images: list[images.Image]
    objects: list[Json]
    # Whether it can be used, once its Deployments are available.
    answers: Callable[[Api], bool] = lambda _: True


def kueue(options: Options) -> Install:
    objects = manifests.shipped("kueue")
    config = yaml.safe_dump(configs.kueue(options, options.controllers))
    _find(objects, "ConfigMap", configs.KUEUE_CONFIG_MAP)["data"][configs.KUEUE_CONFIG_FILE] = config
    _adapt(
        _find(objects, "Deployment", "kueue-controller-manager"), images.reference("kueue", "kueue"), options, "kueue"
    )
    return Install(images.kueue(), objects, kueue_answers)


def argo(options: Options) -> Install:
    # The server cannot be built from Argo's Go module, and no test needs it.
    objects = [each for each in manifests.shipped("argo") if not name(each).startswith("argo-server")]
    _find(objects, "ConfigMap", "workflow-controller-configmap")["data"] = configs.argo(options)
    deployment = _find(objects, "Deployment", "workflow-controller")
    container = _adapt(deployment, images.reference("workflow-controller", "argo"), options, "argo", configs.ARGO_ENV)
    container["args"].append(f"--executor-image={images.reference('argoexec', 'argo')}")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "argo"}}
    return Install(images.argo(), [namespace, *objects])


def tekton(options: Options) -> Install:
    def is_used(obj: Json) -> bool:
        """Nothing here sends CloudEvents, or measures pods for an autoscaler."""
        return obj["kind"] not in ("ConfigMap", "HorizontalPodAutoscaler") and "tekton-events" not in name(obj)

    objects = [*filter(is_used, manifests.shipped("tekton")), *configs.tekton(options)]
    webhook, controller = (_find(objects, "Deployment", f"tekton-pipelines-{x}") for x in ("webhook", "controller"))
    _adapt(webhook, images.reference("tekton-webhook", "tekton"), options, "tekton-webhook")
    arguments = _adapt(controller, images.reference("tekton-controller", "tekton"), options, "tekton")["args"]
    for index, flag in enumerate(arguments):
        if helper := re.fullmatch(r"-(\w+)-image(-win)?", flag):
            arguments[index + 1] = images.reference(f"tekton-{helper[1]}", "tekton")
    return Install(images.tekton(), objects, tekton_webhook_answers)


AS_PODS: dict[str, Callable[[Options], Install]] = {"kueue": kueue, "argo": argo, "tekton": tekton}


def _find(objects: Iterable[Json], kind: str, object_name: str) -> Json:
    [found] = [each for each in objects if (each["kind"], name(each)) == (kind, object_name)]
    return found


def _adapt(
    deployment: Json, image: str, options: Options, component: str, env: Mapping[str, str] | None = None
) -> Json:
    """Returns its container."""
    container: Json = deployment["spec"]["template"]["spec"]["containers"][0]
    variables = {**(env or {}), **options.env.get(component, {})}
    container["image"] = image
    container["args"] = [*container.get("args", []), *options.args.get(component, ())]
    container["env"] = [*container.get("env", []), *({"name": key, "value": value} for key, value in variables.items())]
    return container
