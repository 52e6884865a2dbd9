"""The node's network: one bridge inside the sandbox, and no way out of it."""

from ..control_plane import SERVICES
from ..sandbox import Sandbox

BRIDGE = "cni0"
PODS = "10.244.0.0/24"
# The node's, at which pods also reach the API server and DNS.
ADDRESS = "10.244.0.1"


def make_bridge(sandbox: Sandbox) -> None:
    commands = (
        # A bridge without an address of its own takes that of a pod's interface, and loses it with the pod.
        f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge",
        f"address add {ADDRESS}/24 dev {BRIDGE}",
        f"link set {BRIDGE} up",
        # With no default route, a packet for a Service needs this one before kube-proxy's rules can see it.
        f"route add {SERVICES} dev {BRIDGE}",
    )
    sandbox.output_of("ip", "-batch", "-", stdin="\n".join(commands))
