"""The controllers' configuration, as shipped and with the options laid over it. It is the same on either kubelet."""

from collections.abc import Iterable

import yaml

from . import manifests
from .objects import Json, load, merged, name
from .options import Options

KUEUE_CONFIG_MAP, KUEUE_CONFIG_FILE = "kueue-manager-config", "controller_manager_config.yaml"
ARGO_ENV = {"LEADER_ELECTION_DISABLE": "true", "DEFAULT_REQUEUE_TIME": "1s"}
_FRAMEWORKS = {
    "training-operator": ["kubeflow.org/tfjob", "kubeflow.org/pytorchjob"],
    "mpi-operator": ["kubeflow.org/mpijob"],
}


def kueue(options: Options, controllers: Iterable[str]) -> Json:
    """The operators among `controllers` get their integration, where the release has it off."""
    [config_map] = [each for each in manifests.shipped("kueue", "ConfigMap") if name(each) == KUEUE_CONFIG_MAP]
    [config] = load(config_map["data"][KUEUE_CONFIG_FILE])
    frameworks = config["integrations"]["frameworks"]
    frameworks += [each for owner in controllers for each in _FRAMEWORKS.get(owner, []) if each not in frameworks]
    return merged(config, options.kueue)


def argo(options: Options, more: Json | None = None) -> dict[str, str]:
    """The data of workflow-controller-configmap."""
    config = merged({"metricsConfig": {"enabled": False}} | (more or {}), options.argo)
    return {key: yaml.safe_dump(value).removesuffix("...\n") for key, value in config.items()}


def tekton(options: Options) -> list[Json]:
    """Its ConfigMaps."""
    config_maps = manifests.shipped("tekton", "ConfigMap")
    return [merged(each, {"data": dict(options.tekton.get(name(each), {}))}) for each in config_maps]
