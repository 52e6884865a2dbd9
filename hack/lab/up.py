"""`make cluster`: starts a cluster, makes its API server reachable from this machine, and waits for Ctrl-C."""

import time

from .choice import best_cluster
from .local import LocalCluster
from .objects import QUEUE, load, manifest
from .options import Options
from .real import images
from .real.local import NodeCluster
from .script import run_script
from .tools import ROOT, LabError

_ENABLED = "gangway.dev/enabled"
_STAND_IN = "No container runs: a pod succeeds at once, or after the seconds in its annotation lab/seconds."
_REAL = "Containers are real. The node pulls nothing, and has"


def _provide_images(cluster: LocalCluster) -> str:
    """Returns a sentence on what steps can run."""
    if not isinstance(cluster, NodeCluster):
        return _STAND_IN
    try:
        pytorch = images.pytorch()
    except LabError:
        return f"{_REAL} only busybox for steps. For PyTorch too, run `hack/setup pytorch` and start again."
    cluster.node.load(pytorch.archive())
    return f"{_REAL} the images busybox and pytorch/pytorch for steps."


def main() -> None:
    chosen = best_cluster(Options())
    print("Starting Kubernetes, Kueue, Argo Workflows, Tekton and Gangway...", flush=True)
    with chosen as cluster:
        # The lab has no more use for the namespace in which it tried the webhook, and `gangway doctor` would name it.
        for probe in cluster.api.list("namespaces", selector=_ENABLED):
            cluster.api.delete(probe)
        opt_in = {"labels": {_ENABLED: "true", QUEUE: "batch"}}
        cluster.api.apply(manifest("v1", "Namespace", "default", metadata=opt_in))
        for obj in (*load(ROOT / "examples/queues.yaml"), *cluster.step_permissions("default")):
            cluster.api.apply(obj, "default")
        print(
            f"""
The namespace default has opted in, and has the queue in examples/queues.yaml. In another terminal:

  export KUBECONFIG={cluster.expose()}
  export PATH={ROOT}/build:{ROOT}/.tools/bin:$PATH
  kubectl create -f examples/gang.yaml
  kubectl get workflows,workloads,pods
  gangway status
  gangway ui   # prints the address of a page with the queues, the runs and their usage

Or follow docs/tutorial.md.

{_provide_images(cluster)}
Logs are in {cluster.folder}. Ctrl-C stops everything.""",
            flush=True,
        )
        while True:
            time.sleep(1)
            cluster.check()


if __name__ == "__main__":
    run_script(main, interrupted=0)
