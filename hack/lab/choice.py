"""The most real cluster that this machine can run, for the demo and for trying things by hand."""

from .local import LocalCluster
from .options import Options
from .real.local import NodeCluster
from .real.support import why_no_node
from .stand_in.cluster import StandInCluster
from .tools import set_up


def best_cluster(options: Options) -> LocalCluster:
    """Installs what it needs, and no more."""
    if reason := why_no_node():
        print(f"No container will run, and the kubelet is a stand-in: {reason}.", flush=True)
        set_up("kueue", *options.controllers)
        return StandInCluster(options)
    set_up("kueue", "node", *(part for engine in options.controllers for part in (engine, f"{engine}-pods")))
    return NodeCluster(options)
