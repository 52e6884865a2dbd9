"""From a cluster with Kueue and Argo to a running gang, by the README's three commands, on the real node."""

import re
import time
from collections.abc import Iterator
from shlex import quote

from lab import Options, chart
from lab.manual import snippets, type_in
from lab.objects import running
from lab.real.local import NodeCluster
from lab.real.support import why_no_node
from lab.tools import set_up

from .row import Row

_WORKERS = 5


def measure(_: float) -> Iterator[Row]:
    if reason := why_no_node():
        print(f"  left out, since no real node can run: {reason}")
        return
    set_up("node", "argo-pods")
    options = Options(controllers=["argo"], replicas=0)
    with NodeCluster(options, with_kueue=False) as cluster:
        install_kueue = cluster.prepare_kueue()
        began = time.monotonic()
        install_kueue()
        kueue = time.monotonic() - began

        [three] = [each.text for each in snippets("README.md") if each.text.startswith("helm")]
        # The chart that names the image which the node has.
        install, rest = re.sub(r"dist/\S+", quote(str(chart.location())), three).split("\n", 1)
        pods = cluster.watch("pods")
        began = time.monotonic()
        type_in(cluster, install)
        installed = time.monotonic() - began
        type_in(cluster, rest)

        def members() -> int:
            started = (pod for pod in pods.objects() if running(pod) or pod["status"]["phase"] == "Succeeded")
            return sum("gangway.dev/rank" in pod["metadata"].get("annotations", {}) for pod in started)

        cluster.wait(lambda: members() == _WORKERS, "the gang to run")
        total = time.monotonic() - began
    yield Row("Installing Gangway", installed, "s", "installing Kueue", kueue)
    yield Row("Installing it, `gangway init`, and a gang of five running", total, "s", at_most=60)
