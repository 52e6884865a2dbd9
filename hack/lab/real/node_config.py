"""The configuration files of the node's programs."""

import json
import resource
from pathlib import Path

from ..control_plane import SERVICES, ControlPlane
from ..objects import Json
from ..tools import program
from .network import ADDRESS, BRIDGE, PODS


def write(folder: Path, plane: ControlPlane) -> None:
    kubeconfig = plane.kubeconfig("admin")
    files = {
        "containerd.toml": _containerd(folder),
        "cni/10-lab.conflist": json.dumps(_cni()),
        "kubelet.json": json.dumps(_kubelet(folder, plane.certs / "tls.crt")),
        "kube-proxy.json": json.dumps(_kube_proxy(kubeconfig)),
        "Corefile": _coredns(kubeconfig),
    }
    (folder / "cni").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def _containerd(folder: Path) -> str:
    unused = ["internal.v1.opt", *(f"snapshotter.v1.{each}" for each in ("aufs", "btrfs", "devmapper", "zfs"))]
    return f"""
version = 2
disabled_plugins = {json.dumps([f"io.containerd.{each}" for each in unused])}
[grpc]
address = {json.dumps(str(folder / "containerd.sock"))}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:latest"
# Lowering a score takes CAP_SYS_RESOURCE, which root in a container lacks.
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = {json.dumps(str(program("bridge").parent))}
conf_dir = {json.dumps(str(folder / "cni"))}
"""


def _cni() -> Json:
    addresses = {"type": "host-local", "ranges": [[{"subnet": PODS}]], "routes": [{"dst": SERVICES}]}
    bridge = {"type": "bridge", "bridge": BRIDGE, "isGateway": True, "hairpinMode": True, "ipam": addresses}
    return {"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}


def _kubelet(folder: Path, ca: Path) -> Json:
    disk_signals = [f"{disk}.{what}" for disk in ("nodefs", "imagefs") for what in ("available", "inodesFree")]
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
        "address": ADDRESS,
        "authentication": {"x509": {"clientCAFile": str(ca)}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        # It would write the invented CPUs to a cpuset, and exit. Containers' own limits still hold.
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        # These ask nothing of the machine.
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        "makeIPTablesUtilChains": False,
        # How full the machine is must not decide a test, and an image that is removed cannot be pulled again.
        "evictionHard": dict.fromkeys(["memory.available", *disk_signals], "0%"),
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": False,
    }


def _kube_proxy(kubeconfig: Path) -> Json:
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(kubeconfig)},
        "mode": "nftables",
        "clusterCIDR": PODS,
        "oomScoreAdj": 0,
        # With zeros it leaves the machine's sysctls alone.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }


def _coredns(kubeconfig: Path) -> str:
    """It knows and caches the cluster's names, forwards nothing, and says that any other name does not exist."""
    return f"""
cluster.local:53 in-addr.arpa:53 {{
  bind {ADDRESS}
  errors
  cache 30
  kubernetes cluster.local in-addr.arpa {{
    kubeconfig {kubeconfig} lab
  }}
}}
.:53 {{
  bind {ADDRESS}
  template ANY ANY {{
    rcode NXDOMAIN
  }}
}}
"""
