"""Kueue, the engines, job operators and gang schedulers as plain processes. Each also gets what its process needs."""

import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from . import configs, manifests, postgres
from .control_plane import FEWER_COLLECTIONS, ControlPlane
from .objects import Json, manifest, merged
from .probes import tekton_webhook_answers
from .sandbox import Process
from .tools import program, source

KUEUE_WEBHOOK_PORT = 9443
_TEKTON_WEBHOOK_PORT = 9445
_JOBSET_WEBHOOK_PORT = 9446
_FAST_CLIENT = ("--kube-api-qps=200", "--kube-api-burst=400")
_TEKTON_ENV = {**FEWER_COLLECTIONS, "SYSTEM_NAMESPACE": "tekton-pipelines", "METRICS_DOMAIN": "tekton.dev/pipeline"}


def kueue(plane: ControlPlane, controllers: Iterable[str]) -> Process:
    outside_a_pod = _outside_a_pod(plane, 8081, KUEUE_WEBHOOK_PORT) | {"featureGates": {"VisibilityOnDemand": False}}
    config = merged(configs.kueue(plane.options, controllers), outside_a_pod)
    (plane.folder / "kueue.yaml").write_text(json.dumps(config, indent=2))
    _register_webhooks(plane, "kueue", KUEUE_WEBHOOK_PORT)
    command = _with_certs_at(plane, "kueue", "/etc", "kueue/metrics/certs")
    command += ["--config=kueue.yaml", f"--kubeconfig={plane.kubeconfig('kueue')}"]
    # Its garbage collector is left as shipped, since benchmarks compare with it.
    return plane.process("kueue", command, lambda: plane.sandbox.get(8081, "/readyz"), env={})


def argo(plane: ControlPlane) -> Process:
    plane.api.apply(manifest("v1", "Namespace", "argo"))
    offload = plane.options.offload
    data = configs.argo(plane.options, postgres.argo_config(plane) if offload else {})
    plane.api.apply(manifest("v1", "ConfigMap", "workflow-controller-configmap", "argo", data=data))
    flags = [f"--kubeconfig={plane.kubeconfig('argo')}", "--namespace=argo", "--qps=200", "--burst=400"]
    command: list[str | Path] = [program("argo"), *flags, "--executor-image=argoexec"]
    env = FEWER_COLLECTIONS | configs.ARGO_ENV | (postgres.ARGO_ENV if offload else {})
    return plane.process("argo", command, lambda: plane.sandbox.listens(6060), env)


def tekton(plane: ControlPlane) -> Process:
    plane.api.apply(manifest("v1", "Namespace", "tekton-pipelines"))
    for config_map in configs.tekton(plane.options):
        plane.api.apply(config_map)
    images = ("entrypoint-image", "nop-image", "sidecarlogresults-image", "workingdirinit-image", "shell-image")
    flags = [f"--{image}={image}" for image in (*images, "shell-image-win")]
    flags += [f"--kubeconfig={plane.kubeconfig('tekton')}", "--disable-ha", *_FAST_CLIENT]
    command: list[str | Path] = [program("tekton"), *flags]
    return plane.process("tekton", command, lambda: plane.sandbox.listens(8082), _TEKTON_ENV | {"PROBES_PORT": "8082"})


def tekton_webhook(plane: ControlPlane) -> Process:
    """It fills in its own configurations, and insists that they name a Service. This one is a name for loopback."""
    loopback = {"type": "ExternalName", "externalName": "localhost"}
    plane.api.apply(manifest("v1", "Service", "tekton-pipelines-webhook", "tekton-pipelines", spec=loopback))
    for obj in manifests.shipped("tekton", "Secret", *manifests.WEBHOOKS):
        for hook in obj.get("webhooks", []):
            hook["clientConfig"]["service"]["port"] = _TEKTON_WEBHOOK_PORT
            hook["timeoutSeconds"] = 30
        plane.api.apply(obj)
    env = {"WEBHOOK_PORT": str(_TEKTON_WEBHOOK_PORT), "PROBES_PORT": "8084", "METRICS_PROMETHEUS_PORT": "9091"}
    command = (program("tekton-webhook"), f"--kubeconfig={plane.kubeconfig('tekton')}", "--disable-ha")
    return plane.process("tekton-webhook", command, lambda: tekton_webhook_answers(plane.api), _TEKTON_ENV | env)


def jobset(plane: ControlPlane) -> Process:
    config = {"apiVersion": "config.jobset.x-k8s.io/v1alpha1", "kind": "Configuration"}
    config_file = plane.folder / "jobset.yaml"
    config_file.write_text(json.dumps(config | _outside_a_pod(plane, 8085, _JOBSET_WEBHOOK_PORT), indent=2))
    _register_webhooks(plane, "jobset", _JOBSET_WEBHOOK_PORT)
    kubeconfig = plane.kubeconfig("admin", file="jobset.kubeconfig")
    command = (program("jobset"), f"--config={config_file}", f"--kubeconfig={kubeconfig}", "--zap-log-level=info")
    return plane.process("jobset", command, lambda: plane.sandbox.get(8085, "/readyz"))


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


def volcano(plane: ControlPlane) -> Process:
    """Its scheduler alone, so the queue `default` is opened here and not by Volcano's controller."""
    queue = plane.api.apply(manifest("scheduling.volcano.sh/v1beta1", "Queue", "default", spec={"weight": 1}))
    plane.api.patch(queue, {"status": {"state": "Open"}}, "status")
    config = source("volcano") / "installer/helm/chart/volcano/config/volcano-scheduler.conf"
    flags = [f"--kubeconfig={plane.kubeconfig('admin', file='volcano.kubeconfig')}", f"--scheduler-conf={config}"]
    flags += ["--leader-elect=false", "--enable-healthz", "--healthz-address=127.0.0.1:8086"]
    return plane.process("volcano", [program("volcano"), *flags], lambda: plane.sandbox.get(8086, "/healthz"))


def scheduler_plugins(plane: ControlPlane) -> Process:
    """A second scheduler, with the name that its chart gives it."""
    profile = {"schedulerName": "scheduler-plugins-scheduler"} | {
        "plugins": {"multiPoint": {"enabled": [{"name": "Coscheduling"}], "disabled": [{"name": "PrioritySort"}]}}
    }
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig("admin", file="scheduler-plugins.kubeconfig"))},
        "leaderElection": {"leaderElect": False},
        "profiles": [profile],
    }
    (plane.folder / "scheduler-plugins.yaml").write_text(json.dumps(config, indent=2))
    flags = ["--config=scheduler-plugins.yaml", "--secure-port=8087", "--bind-address=127.0.0.1"]
    # A new node does not wake the pods that the plugin has turned down, and as shipped they wait for five minutes.
    flags += ["--pod-max-in-unschedulable-pods-duration=1s"]
    command: list[str | Path] = [program("scheduler-plugins"), *flags]
    return plane.process("scheduler-plugins", command, lambda: plane.sandbox.listens(8087))


OPTIONAL: dict[str, list[Callable[[ControlPlane], Process]]] = {
    "argo": [argo],
    "tekton": [tekton, tekton_webhook],
    "jobset": [jobset],
    "training-operator": [training_operator],
    "mpi-operator": [mpi_operator],
    "volcano": [volcano],
    "scheduler-plugins": [scheduler_plugins],
}


def _outside_a_pod(plane: ControlPlane, health_port: int, webhook_port: int) -> Json:
    """Configuration for Kueue or JobSet as a plain process. Nothing here changes what it does with jobs."""
    return {
        "health": {"healthProbeBindAddress": f"127.0.0.1:{health_port}"},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": "127.0.0.1", "port": webhook_port, "certDir": str(plane.certs)},
        "internalCertManagement": {"enable": False},
        "leaderElection": {"leaderElect": False},
    }


def _register_webhooks(plane: ControlPlane, controller: str, port: int) -> None:
    """Those that the controller ships, with a port of loopback in place of their Service."""
    for configuration in manifests.shipped(controller, *manifests.WEBHOOKS):
        for hook in configuration["webhooks"]:
            url = f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}"
            hook |= {"clientConfig": {"url": url, "caBundle": plane.ca_bundle}, "timeoutSeconds": 30}
        plane.api.apply(configuration)


def _with_certs_at(plane: ControlPlane, name: str, top: str, below: str) -> list[str | Path]:
    """Runs a program that reads certificates from a fixed path, with a folder of its own mounted over `top`."""
    private = plane.folder / f"{name}-mount"
    shutil.copytree(plane.certs, private / below, dirs_exist_ok=True)
    # The program is opened first, in case the mount hides it.
    script = 'exec 9<"$3" && mount --no-mtab --bind "$1" "$2" && shift 3 && exec -a "$0" /proc/self/fd/9 "$@"'
    return ["unshare", "--mount", "bash", "-c", script, name, private, top, program(name)]
