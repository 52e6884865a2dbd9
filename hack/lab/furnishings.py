"""What real namespaces and queues have in them. Each function returns once the API server acts on what it made.

Most work on any cluster with the stand-in kubelet. Those that say so need `pytest.mark.cluster(**FURNISHED)`. Some
try a pod that requests nothing, so make a LimitRange or a ResourceQuota that would refuse such a pod last.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from . import StandInTeam
from .api import ApiError
from .injector import INJECTED
from .objects import Json, manifest, name
from .options import Options
from .team import Quota

GPU = "nvidia.com/gpu"
# On a FURNISHED cluster, Kueue ignores EXCLUDED, charges a RENAMED as two CREDITS, and a claimed device as a DEVICE.
EXCLUDED = "excluded.example.com/scratch"
RENAMED, CREDITS = "renamed.example.com/card", "example.com/credits"
DEVICE = "example.com/device"
# Labels of nodes. The nodes of all of a team's pools have its namespace as their TEAM.
TEAM, POOL, RACK, HOST = "lab/team", "lab/pool", "lab/rack", "kubernetes.io/hostname"
SIDECAR = "injected"

_DEVICE_CLASS = "devices.example.com"
_DRA = "resource.k8s.io/v1"
_ROOMY = {"cpu": 1000, "ephemeral-storage": "10Ti", GPU: 1000, EXCLUDED: 1000, RENAMED: 1000}

# Fields of lab.Options. The API server also gives each pod a toleration for every extended resource that it requests.
FURNISHED: Json = {
    "args": {
        "apiserver": ["--enable-admission-plugins=ExtendedResourceToleration"],
        "controller-manager": ["--controllers=resourceclaim-controller"],
    },
    "kueue": {
        "resources": {
            "excludeResourcePrefixes": ["excluded.example.com/"],
            "transformations": [{"input": RENAMED, "strategy": "Replace", "outputs": {CREDITS: "2"}}],
            "deviceClassMappings": [{"name": DEVICE, "deviceClassNames": [_DEVICE_CLASS]}],
        }
    },
    "config": Options().config | {"uncountedResources": ["excluded.example.com/", "renamed.example.com/"]},
}


def limit_range(team: StandInTeam, container: Json | None = None, pod: Json | None = None) -> Json:
    """Each has the fields of one item: limit_range(team, {"defaultRequest": {"cpu": "500m"}}, {"min": {"cpu": 1}})."""
    limits = [{"type": kind, **item} for kind, item in (("Container", container), ("Pod", pod)) if item]
    # Whatever the other items say, this one shows when the API server has seen them.
    limits.append({"type": "PersistentVolumeClaim", "max": {"storage": "1Ti"}})
    made = team.create(manifest("v1", "LimitRange", "limits", spec={"limits": limits}))
    too_large = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Ti"}}}

    def is_in_force() -> bool:
        try:
            team.create(manifest("v1", "PersistentVolumeClaim", "probe", spec=too_large), dry_run=True)
        except ApiError as error:
            if "maximum storage" not in error.message:
                raise
            return True
        return False

    team.wait(is_in_force, "the LimitRange to be in force")
    return made


def resource_quota(team: StandInTeam, hard: Quota, quota: str = "quota") -> Json:
    """Makes or redefines one: resource_quota(team, {"pods": 3}). Kueue's quota on `pods` is set by team.queue()."""
    made = team.apply(manifest("v1", "ResourceQuota", quota, spec={"hard": hard}))

    def is_counted() -> bool:
        status = team.get(made).get("status", {})
        return bool(status.get("hard") == made["spec"]["hard"] and status.get("used", {}).keys() == hard.keys())

    team.wait(is_counted, "the ResourceQuota to be counted")
    return made


def pool(team: StandInTeam, flavor: str, taint: str = "", tolerated_by: Literal["pods", "flavor"] = "pods") -> Json:
    """A flavor and its one roomy node. Returns the node's labels, which select it. Give it quota with team.queue().

    `taint` is the key of the node's taint. The flavor either lists it, so that only pods with toleration(taint) get the
    flavor, or tolerates it on behalf of its pods. On a FURNISHED cluster, pods that request a GPU tolerate `taint=GPU`.
    """
    labels = {POOL: team.scoped(flavor)}
    taints = [{"key": taint, "value": "true", "effect": "NoSchedule"}] if taint else []
    team.node(flavor, _ROOMY, labels | {TEAM: team.namespace}, taints)
    spec = {"tolerations": [toleration(taint)]} if taint and tolerated_by == "flavor" else {"nodeTaints": taints}
    team.flavor(flavor, nodeLabels=labels, **spec)
    return labels


def resource_group(quotas: Mapping[str, Quota]) -> Json:
    """One of team.queue(resourceGroups=...), from the quota of each flavor by its full name."""
    flavors = [
        {"name": flavor, "resources": [{"name": key, "nominalQuota": str(value)} for key, value in quota.items()]}
        for flavor, quota in quotas.items()
    ]
    return {"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}


def toleration(taint: str) -> Json:
    return {"key": taint, "operator": "Exists", "effect": "NoSchedule"}


def affinity(labels: Mapping[str, str], operator: str = "In") -> Json:
    """A pod's `affinity` that requires these labels of its node, or with "NotIn" forbids them."""
    expressions = [{"key": key, "operator": operator, "values": [value]} for key, value in labels.items()]
    terms = {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def racks(team: StandInTeam, flavor: str, count: int, nodes: int, capacity: Quota) -> Json:
    """A topology-aware flavor with the levels RACK and HOST. Returns the labels that all of its nodes have.

    The nodes are named "<namespace>-<flavor>-r0-n0" and so on. A taint that the flavor tolerates keeps other pods off.
    """
    labels = {POOL: team.scoped(flavor)}
    taints = [{"key": team.scoped(flavor), "effect": "NoSchedule"}]
    for rack in range(count):
        for node in range(nodes):
            team.node(f"{flavor}-r{rack}-n{node}", capacity, labels | {RACK: f"r{rack}"}, taints)
    levels = [{"nodeLabel": RACK}, {"nodeLabel": HOST}]
    topology = team.apply(manifest("kueue.x-k8s.io/v1beta2", "Topology", team.scoped(flavor), spec={"levels": levels}))
    team.flavor(flavor, nodeLabels=labels, topologyName=name(topology), tolerations=[toleration(team.scoped(flavor))])
    return labels


def pod_priority(team: StandInTeam, priority: str, value: int, default: bool = False) -> str:
    """Makes a PriorityClass for `priorityClassName`, and returns its name.

    With `default` it is that of every pod in the cluster that names none, until the team is closed.
    """
    fields: Json = {"value": value, "globalDefault": default, "preemptionPolicy": "Never"}
    made = name(team.create(manifest("scheduling.k8s.io/v1", "PriorityClass", team.scoped(priority), **fields)))
    named = {} if default else {"priorityClassName": made}
    _wait_until(team, lambda spec: spec.get("priorityClassName") == made, "the PriorityClass", **named)
    return made


def runtime_class(team: StandInTeam, overhead: Quota) -> str:
    """Returns the name for `runtimeClassName`. Argo takes that in a `podSpecPatch`."""
    fields: Json = {"handler": "sandboxed", "overhead": {"podFixed": overhead}}
    return name(team.create(manifest("node.k8s.io/v1", "RuntimeClass", team.scoped("sandboxed"), **fields)))


def inject_sidecar(team: StandInTeam, requests: Quota, native: bool = True) -> None:
    """Every new pod of the namespace gets the container SIDECAR: an init container that restarts, or else a plain one.

    A plain one does what the pod's annotations say, as its other containers do.
    """
    sidecar = {"name": SIDECAR, "image": "busybox", "command": ["sleep", "1d"], "resources": {"requests": requests}}
    team.cluster.injector().sidecars[team.namespace] = sidecar | ({"restartPolicy": "Always"} if native else {})
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {INJECTED: "true"}}})
    field = "initContainers" if native else "containers"
    _wait_until(team, lambda spec: any(each["name"] == SIDECAR for each in spec.get(field, [])), "the injector")


def policy(team: StandInTeam, resource: Json, allowed: str, message: str, probe: Callable[[], object]) -> Json:
    """A validating policy for the namespace, which refuses what `probe` does. Returns its binding."""
    group, title = "admissionregistration.k8s.io/v1", team.scoped("policy")
    spec: Json = {"matchConstraints": {"resourceRules": [resource | {"apiVersions": ["*"]}]}}
    spec["validations"] = [{"expression": allowed, "message": message}]
    team.create(manifest(group, "ValidatingAdmissionPolicy", title, spec=spec))
    where = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}}
    spec = {"policyName": title, "validationActions": ["Deny"], "matchResources": where}
    binding = team.create(manifest(group, "ValidatingAdmissionPolicyBinding", title, spec=spec))

    def is_in_force() -> bool:
        try:
            probe()
        except ApiError as error:
            return message in str(error)
        return False

    team.wait(is_in_force, "the policy to be in force")
    return binding


def refuse_seats(team: StandInTeam) -> None:
    """Every step of the team then gets a Workload of its own."""
    resource = {"apiGroups": ["kueue.x-k8s.io"], "operations": ["CREATE"], "resources": ["workloads"]}
    spec = {"podSets": [{"name": "main", "template": {"spec": {"containers": []}}}]}
    marks = {"labels": {"gangway.dev/seat": "true"}}
    seat = manifest("kueue.x-k8s.io/v1beta2", "Workload", "seat", metadata=marks, spec=spec)
    allowed = "!has(object.metadata.labels) || !('gangway.dev/seat' in object.metadata.labels)"
    policy(team, resource, allowed, "no seats here", lambda: team.create(seat, dry_run=True))


def devices(team: StandInTeam, count: int, node: str = "") -> None:
    """Puts devices on the node of one of the team's pools, or on the big node. Needs a FURNISHED cluster."""
    # Kueue's config names the class, so all teams share it.
    team.api.apply(manifest(_DRA, "DeviceClass", _DEVICE_CLASS, spec={}))
    slice_name = team.scoped(f"{node or 'lab'}-devices")
    spec = {
        "driver": _DEVICE_CLASS,
        "nodeName": team.scoped(node) if node else "lab",
        "pool": {"name": slice_name, "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"device-{index}"} for index in range(count)],
    }
    team.create(manifest(_DRA, "ResourceSlice", slice_name, spec=spec))


def device_claims(team: StandInTeam, count: int) -> Sequence[Json]:
    """A pod's `resourceClaims` for that many devices. Argo takes them in a `podSpecPatch`; Tekton has no field."""
    request = {"name": "devices", "exactly": {"deviceClassName": _DEVICE_CLASS, "count": count}}
    spec = {"spec": {"devices": {"requests": [request]}}}
    template = team.apply(manifest(_DRA, "ResourceClaimTemplate", f"devices-{count}", spec=spec))
    return [{"name": "devices", "resourceClaimTemplateName": name(template)}]


def _probe(team: StandInTeam, **spec: Any) -> Json:
    """A pod as the API server would store it."""
    containers = [{"name": "main", "image": "busybox", "command": ["true"]}]
    return team.create(manifest("v1", "Pod", "probe", spec={"containers": containers, **spec}), dry_run=True)


def _wait_until(team: StandInTeam, test: Callable[[Json], bool], what: str, **spec: Any) -> None:
    def is_in_force() -> bool:
        try:
            return test(_probe(team, **spec)["spec"])
        except ApiError as error:
            # The second is for a default that came between two rounds of admission.
            if "no PriorityClass" not in error.message and "priority admission controller" not in error.message:
                raise
            return False

    team.wait(is_in_force, f"{what} to be in force")
