"""The controllers' own manifests, read from the modules that they were built from."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .objects import Json, load
from .tools import ROOT, output_of, program, source

# A folder is one for kustomize.
_PATHS = {
    "kueue": ["config/default"],
    "argo": ["manifests/base/crds/minimal/argoproj.io_*.yaml", "manifests/cluster-install-no-crds"],
    "tekton": ["config/100-namespace/*.yaml", "config/300-crds/*.yaml", "config/*.yaml"],
    "jobset": ["config/default"],
    "training-operator": ["manifests/base/crds/kubeflow.org_[tp][fy]*.yaml"],  # TFJob and PyTorchJob
    "mpi-operator": ["manifests/base/kubeflow.org_mpijobs.yaml"],
    "volcano": ["config/crd/volcano/bases/*.yaml"],
    "scheduler-plugins": ["config/crd/bases/*.yaml"],
}
CRD = "CustomResourceDefinition"
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def shipped(controller: str, *kinds: str) -> list[Json]:
    """What the release installs, or those of some kinds. Megabytes of YAML are slow to read, so it is kept as JSON."""
    key = hashlib.sha256(bytes(source(controller)) + Path(__file__).read_bytes()).hexdigest()[:12]
    kept = ROOT / ".tools" / f"manifests-{controller}-{key}.json"
    if not kept.exists():
        paths = [path for pattern in _PATHS[controller] for path in sorted(source(controller).glob(pattern))]
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps([each for path in paths for each in _read(path)]))
        draft.replace(kept)
    return [each for each in json.loads(kept.read_text()) if not kinds or each["kind"] in kinds]


def crds(controller: str) -> list[Json]:
    """With only the version that is stored, for a cluster in which no Service leads to a conversion webhook."""
    found = shipped(controller, CRD)
    for crd in found:
        crd["spec"].pop("conversion", None)
        crd["spec"]["versions"] = [each for each in crd["spec"]["versions"] if each["storage"]]
    return found


def _read(path: Path) -> list[Json]:
    documents = load(output_of(program("kubectl"), "kustomize", path) if path.is_dir() else path)
    for crd in (each for each in documents if each["kind"] == CRD):
        # They are most of the text, and the API server is slow to take them in.
        crd["spec"]["versions"] = [_without_descriptions(each) for each in crd["spec"]["versions"]]
    return documents


def _without_descriptions(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_descriptions(value)
        for key, value in schema.items()
        if not (key == "description" and isinstance(value, str))
    }
