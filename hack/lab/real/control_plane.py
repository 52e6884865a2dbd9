"""The control plane of a real node. Pods can reach it, it can reach the kubelet, and it runs every controller."""

from ..control_plane import ControlPlane
from ..objects import Json, manifest
from .network import ADDRESS

_ADMISSION = "admissionregistration.k8s.io/v1beta1"


class NodeControlPlane(ControlPlane):
    _names = ("IP:127.0.0.1", f"IP:{ADDRESS}", "IP:10.96.0.1", "DNS:kubernetes.default.svc")
    _apiserver_flags = (
        # Every interface of the sandbox, which are loopback and the bridge.
        "--bind-address=0.0.0.0",
        f"--advertise-address={ADDRESS}",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
        "--kubelet-client-certificate=certs/tls.crt",
        "--kubelet-client-key=certs/tls.key",
        "--kubelet-preferred-address-types=InternalIP",
        # Kueue has an aggregated API. While that fails, no namespace can be deleted.
        "--proxy-client-cert-file=certs/tls.crt",
        "--proxy-client-key-file=certs/tls.key",
        "--requestheader-client-ca-file=certs/tls.crt",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--feature-gates=MutatingAdmissionPolicy=true",
        f"--runtime-config={_ADMISSION}=true",
    )
    _controller_manager_flags = (
        "--root-ca-file=certs/tls.crt",
        "--service-account-private-key-file=certs/accounts.key",
        "--use-service-account-credentials",
        # The default is a folder of the machine, which it would make.
        "--flex-volume-plugin-dir=volume-plugins",
    )


def never_pull() -> list[Json]:
    """A policy that gives containers imagePullPolicy: Never, so that manifests need no change.

    The exception is an image from a registry that a test runs on the node's loopback.
    """

    def patches(field: str) -> str:
        path = f'"/spec/{field}/" + string(index) + "/imagePullPolicy"'
        patch = f'JSONPatch{{op: "add", path: {path}, value: "Never"}}'
        from_outside = '!container.image.startsWith("127.0.0.1:")'
        return f"object.spec.?{field}.orValue([]).transformList(index, container, {from_outside}, {patch})"

    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    expression = f"{patches('initContainers')} + {patches('containers')}"
    policy = {
        "failurePolicy": "Fail",
        "reinvocationPolicy": "IfNeeded",
        "matchConstraints": {"resourceRules": [pods]},
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
    }
    return [
        manifest(_ADMISSION, "MutatingAdmissionPolicy", "never-pull", spec=policy),
        manifest(_ADMISSION, "MutatingAdmissionPolicyBinding", "never-pull", spec={"policyName": "never-pull"}),
    ]
