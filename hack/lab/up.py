"""`make cluster`: starts a cluster, makes its API server reachable from this machine, and waits for Ctrl-C."""

import socket
import threading
import time

from .cluster import Cluster
from .control_plane import API_PORT
from .forwarder import forward
from .objects import load, manifest
from .script import run_script
from .tools import ROOT


def main() -> None:
    print("Starting Kubernetes, Kueue, Argo Workflows, Tekton and Gangway...", flush=True)
    with Cluster() as cluster:
        opt_in = {"labels": {"gangway.dev/enabled": "true"}}
        cluster.api.apply(manifest("v1", "Namespace", "default", metadata=opt_in))
        for obj in load(ROOT / "examples/queues.yaml"):
            cluster.api.apply(obj, "default")
        listener = socket.create_server(("127.0.0.1", 0))
        forward(listener, lambda: cluster.sandbox.connect(API_PORT), threading.Event())
        kubeconfig = cluster.plane.kubeconfig("admin", port=listener.getsockname()[1], file="kubeconfig")
        print(
            f"""
The namespace default has opted in, and has the queue in examples/queues.yaml. In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={ROOT}/build:{ROOT}/.tools/bin:$PATH
  kubectl create -f examples/gang.yaml
  kubectl get workflows,workloads,pods
  gangway status

No container runs: a pod succeeds at once, or after the seconds in its annotation lab/seconds.
Logs are in {cluster.folder}. Ctrl-C stops everything.""",
            flush=True,
        )
        while True:
            time.sleep(1)
            cluster.check()


if __name__ == "__main__":
    run_script(main, interrupted=0)
