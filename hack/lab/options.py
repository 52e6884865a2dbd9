"""What a cluster is made of."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .objects import Json

OLDER = os.environ.get("LAB_VERSIONS") == "older"


@dataclass(frozen=True)
class Options:
    # Keys of controllers.OPTIONAL. StandInCluster.install() adds one later.
    controllers: Sequence[str] = ("argo", "tekton")
    # "1.35" is that version with its gang scheduling switched on. None is what `hack/setup cluster` installed.
    kubernetes: str | None = None
    # Merged into the Configuration that Kueue's release ships.
    kueue: Json = field(default_factory=dict)
    # Keys of Argo's workflow-controller-configmap.
    argo: Json = field(default_factory=dict)
    # Argo keeps the status of every workflow's nodes in PostgreSQL. Only with the stand-in kubelet.
    offload: bool = False
    # Keys of Tekton's ConfigMaps, such as {"feature-flags": {"keep-pod-on-cancel": "true"}}.
    tekton: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # More flags and environment, by component: {"argo": {"DEFAULT_REQUEUE_TIME": "10s"}}.
    args: Mapping[str, Sequence[str]] = field(default_factory=dict)
    env: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Replicas of Gangway: by default one process, or the chart's two pods. With 0 it is not registered either, until
    # cluster.gangway.install().
    replicas: int | None = None
    # Whether Gangway is given certificates, in cluster.gangway.tls_dir, in place of making its own.
    tls_dir: bool = False
    # Gangway's config file, and the chart's other values.
    config: Json = field(default_factory=lambda: {"allow": ["skip", "protect", "keep-place"]})
    values: Json = field(default_factory=dict)
