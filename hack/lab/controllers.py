"""Kueue, the workflow engines and the job operators. Each function creates what one needs and returns its process."""

import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import yaml

from . import manifests
from .control_plane import FEWER_COLLECTIONS, ControlPlane
from .objects import manifest, merged
from .sandbox import Process
from .tools import program

KUEUE_WEBHOOK_PORT = 9443
_FRAMEWORKS = {
    "training-operator": ["kubeflow.org/tfjob", "kubeflow.org/pytorchjob"],
    "mpi-operator": ["kubeflow.org/mpijob"],
}
_FAST_CLIENT = ("--kube-api-qps=200", "--kube-api-burst=400")


def kueue(plane: ControlPlane, controllers: Iterable[str]) -> Process:
    frameworks = ["pod", "batch/job", *(each for name in controllers for each in _FRAMEWORKS.get(name, []))]
    workers = {"Pod": 5, "Job.batch": 5, "Workload.kueue.x-k8s.io": 5}
    defaults = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": "127.0.0.1:8081"},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": KUEUE_WEBHOOK_PORT, "certDir": str(plane.certs)},
        "internalCertManagement": {"enable": False},
        "leaderElection": {"leaderElect": False},
        "featureGates": {"VisibilityOnDemand": False},
        "controller": {"groupKindConcurrency": workers},
        "clientConnection": {"qps": 500, "burst": 1000},
        "integrations": {"frameworks": frameworks},
    }
    config = merged(defaults, plane.options.kueue)
    (plane.folder / "kueue.yaml").write_text(json.dumps(config, indent=2))
    url = f"https://127.0.0.1:{KUEUE_WEBHOOK_PORT}"
    for configuration in manifests.kueue_webhooks(url, plane.ca_bundle, config["integrations"]["frameworks"]):
        plane.api.apply(configuration)
    command = _with_certs_at(plane, "kueue", "/etc", "kueue/metrics/certs")
    command += ["--config=kueue.yaml", f"--kubeconfig={plane.kubeconfig('kueue')}"]
    # Its garbage collector is left as shipped, since benchmarks compare with it.
    return plane.process("kueue", command, lambda: plane.sandbox.get(8081, "/readyz"), env={})


def argo(plane: ControlPlane) -> Process:
    config = merged({"metricsConfig": {"enabled": False}}, plane.options.argo)
    data = {key: yaml.safe_dump(value).removesuffix("...\n") for key, value in config.items()}
    plane.api.apply(manifest("v1", "Namespace", "argo"))
    plane.api.apply(manifest("v1", "ConfigMap", "workflow-controller-configmap", "argo", data=data))
    flags = [f"--kubeconfig={plane.kubeconfig('argo')}", "--namespace=argo", "--qps=200", "--burst=400"]
    env = {**FEWER_COLLECTIONS, "LEADER_ELECTION_DISABLE": "true", "DEFAULT_REQUEUE_TIME": "1s"}
    env["TRANSIENT_ERROR_PATTERN"] = "failed calling webhook"  # as docs/install.md advises
    command: list[str | Path] = [program("argo"), *flags, "--executor-image=argoexec"]
    return plane.process("argo", command, lambda: plane.sandbox.listens(6060), env)


def tekton(plane: ControlPlane) -> Process:
    plane.api.apply(manifest("v1", "Namespace", "tekton-pipelines"))
    for config_map in manifests.tekton_config_maps():
        changes = dict(plane.options.tekton.get(config_map["metadata"]["name"], {}))
        plane.api.apply(merged(config_map, {"data": changes}))
    images = ("entrypoint-image", "nop-image", "sidecarlogresults-image", "workingdirinit-image", "shell-image")
    flags = [f"--{image}={image}" for image in (*images, "shell-image-win")]
    flags += [f"--kubeconfig={plane.kubeconfig('tekton')}", "--disable-ha", *_FAST_CLIENT]
    env = {"SYSTEM_NAMESPACE": "tekton-pipelines", "METRICS_DOMAIN": "tekton.dev/pipeline", "PROBES_PORT": "8082"}
    command: list[str | Path] = [program("tekton"), *flags]
    return plane.process("tekton", command, lambda: plane.sandbox.listens(8082), FEWER_COLLECTIONS | env)


def training_operator(plane: ControlPlane) -> Process:
    # It starts its controllers only once it has written certificates into these two.
    plane.api.apply(manifest("v1", "Namespace", "kubeflow"))
    plane.api.apply(manifest("v1", "Secret", "training-operator-webhook-cert", "kubeflow"))
    hooks = "validator.training-operator.kubeflow.org"
    plane.api.apply(manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", hooks))
    command = _with_certs_at(plane, "training-operator", "/tmp", "k8s-webhook-server/serving-certs")
    # A relative path, since the cluster's folder may be under /tmp.
    command += [f"--kubeconfig={plane.kubeconfig('training-operator').name}", *_FAST_CLIENT]
    command += ["--enable-scheme=tfjob", "--enable-scheme=pytorchjob", "--webhook-server-port=9444"]
    command += ["--metrics-bind-address=0", "--health-probe-bind-address=127.0.0.1:8083"]
    return plane.process("training-operator", command, lambda: plane.sandbox.get(8083, "/readyz"))


def mpi_operator(plane: ControlPlane) -> Process:
    plane.api.apply(manifest("v1", "Namespace", "mpi-operator"))
    command = (program("mpi-operator"), f"--kubeConfig={plane.kubeconfig('mpi-operator')}", *_FAST_CLIENT)
    return plane.process("mpi-operator", command, lambda: plane.sandbox.listens(8080))


OPTIONAL: dict[str, Callable[[ControlPlane], Process]] = {
    "argo": argo,
    "tekton": tekton,
    "training-operator": training_operator,
    "mpi-operator": mpi_operator,
}


def _with_certs_at(plane: ControlPlane, name: str, top: str, below: str) -> list[str | Path]:
    """Runs a program that reads certificates from a fixed path, with a folder of its own mounted over `top`."""
    private = plane.folder / f"{name}-mount"
    shutil.copytree(plane.certs, private / below, dirs_exist_ok=True)
    # The program is opened first, in case the mount hides it.
    script = 'exec 9<"$3" && mount --no-mtab --bind "$1" "$2" && shift 3 && exec -a "$0" /proc/self/fd/9 "$@"'
    return ["unshare", "--mount", "bash", "-c", script, name, private, top, program(name)]
