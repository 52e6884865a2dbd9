"""The controllers' own CRDs and webhooks, read from the modules that they were built from."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .objects import Json, load
from .tools import ROOT, source

_CRDS = {
    "kueue": "config/components/crd/bases/*.yaml",
    "argo": "manifests/base/crds/minimal/argoproj.io_*.yaml",
    "tekton": "config/300-crds/*.yaml",
    "training-operator": "manifests/base/crds/kubeflow.org_[tp][fy]*.yaml",  # TFJob and PyTorchJob
    "mpi-operator": "manifests/base/kubeflow.org_mpijobs.yaml",
}


def crds(controller: str) -> list[Json]:
    """Megabytes of YAML take seconds to read, so the result is kept as JSON."""
    key = hashlib.sha256(bytes(source(controller)) + Path(__file__).read_bytes()).hexdigest()[:12]
    kept = ROOT / ".tools" / f"crds-{controller}-{key}.json"
    if not kept.exists():
        paths = sorted(source(controller).glob(_CRDS[controller]))
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps([_stored_version_only(crd) for path in paths for crd in load(path)]))
        draft.replace(kept)
    return list(json.loads(kept.read_text()))


def kueue_webhooks(url: str, ca_bundle: str, frameworks: list[str]) -> list[Json]:
    """Kueue's two configurations under their usual names, for its own kinds and the given frameworks."""
    kinds = {"clusterqueue", "cohort", "resourceflavor", "workload"} | {each.split("/")[-1] for each in frameworks}
    configurations = load(source("kueue") / "config/components/webhook/manifests.yaml")
    for configuration in configurations:
        configuration["metadata"]["name"] = f"kueue-{configuration['metadata']['name']}"
        hooks = [hook for hook in configuration["webhooks"] if hook["name"][1:].removesuffix(".kb.io") in kinds]
        for hook in hooks:
            hook["clientConfig"] = {"url": url + hook["clientConfig"]["service"]["path"], "caBundle": ca_bundle}
            hook["timeoutSeconds"] = 30
        configuration["webhooks"] = hooks
    return configurations


def tekton_config_maps() -> list[Json]:
    return [each for path in sorted(source("tekton").glob("config/config-*.yaml")) for each in load(path)]


def _stored_version_only(crd: Json) -> Json:
    """Other versions would need a conversion webhook."""
    crd["spec"].pop("conversion", None)
    crd["spec"]["versions"] = [_without_descriptions(each) for each in crd["spec"]["versions"] if each["storage"]]
    return crd


def _without_descriptions(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_descriptions(value)
        for key, value in schema.items()
        if not (key == "description" and isinstance(value, str))
    }
