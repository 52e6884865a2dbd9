"""Makes a case's namespace in a team."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lab import Json, StandInTeam, furnishings
from lab.furnishings import CREDITS, DEVICE, EXCLUDED, GPU, POOL, TEAM, resource_group

from .case import FITTED, GENERAL, POD_CLASSES, RACKED, SLOT, WORKLOAD_CLASSES, Case, Namespace

SLOT_QUEUE = "slots"
_COMPUTE = {"cpu": 1000, "memory": "10Ti"}
_FITTINGS = {GPU: 1000, CREDITS: 1000, DEVICE: 1000}


@dataclass
class Furnished:
    """What a run's manifest, `gangway plan` and the judge need to know of it."""

    # What `gangway plan` is given beside the run.
    objects: list[Json] = field(default_factory=list)
    runtime_class: str = ""
    # A pod's `resourceClaims`, by the number of devices.
    claims: dict[int, Sequence[Json]] = field(default_factory=dict)
    # By node and then by resource: the flavor that a pod on that node is using.
    flavors: dict[str, dict[str, str]] = field(default_factory=dict)
    # By node.
    racks: dict[str, str] = field(default_factory=dict)


def furnish(team: StandInTeam, case: Case) -> Furnished:
    """The default priority is left to the caller, since it holds for the whole cluster."""
    namespace, steps, made = case.namespace, case.run.steps, Furnished()
    for pool in namespace.pools:
        if pool.name == RACKED:
            furnishings.racks(team, RACKED, count=2, nodes=2, capacity={"cpu": 32, EXCLUDED: 100})
        else:
            furnishings.pool(team, pool.name, pool.taint, pool.tolerated_by)
    _make_queues(team, namespace)
    priorities = [case.run.priority, *(step.priority for step in steps)]
    for each in {each.workload_class for each in priorities} - {""}:
        team.priority(each, WORKLOAD_CLASSES[each])
    for each in {each.pod_class for each in priorities} - {""}:
        furnishings.pod_priority(team, each, POD_CLASSES[each])
    if any(step.runtime_class for step in steps):
        made.runtime_class = furnishings.runtime_class(team, {"cpu": "200m", "memory": "50Mi"})
    if made_claims := {step.devices: furnishings.device_claims(team, step.devices) for step in steps if step.devices}:
        made.claims = made_claims
        furnishings.devices(team, sum(step.devices * step.pods for step in steps), FITTED)
    if namespace.sidecar:
        furnishings.inject_sidecar(team, {"cpu": "125m", "memory": "40Mi"}, native=namespace.sidecar == "native")
    # These two come last, because they may refuse the pods with which the others are probed.
    if namespace.container_limits or namespace.pod_limits:
        made.objects.append(furnishings.limit_range(team, namespace.container_limits, namespace.pod_limits))
    if namespace.resource_quota:
        made.objects.append(furnishings.resource_quota(team, namespace.resource_quota))
    made.objects += team.list("localqueues") + [team.get(each) for each in team.cluster_scoped()]
    for node in (each["metadata"] for each in made.objects if each["kind"] == "Node"):
        made.flavors[node["name"]] = _flavors_on(team, namespace, node["labels"][POOL])
        made.racks[node["name"]] = node["labels"].get(furnishings.RACK, "")
    made.objects = [each for each in made.objects if each["kind"] != "Node"]
    return made


def _make_queues(team: StandInTeam, namespace: Namespace) -> None:
    compute = _COMPUTE | ({"pods": 1000} if namespace.pods_quota else {})
    if namespace.split_groups:
        team.flavor(GENERAL, nodeLabels={TEAM: team.namespace})
        groups = [resource_group({team.scoped(GENERAL): compute}), resource_group({team.scoped(FITTED): _FITTINGS})]
    else:
        quotas = {
            pool.name: _FITTINGS if pool.name == FITTED else dict.fromkeys(_FITTINGS, 0) for pool in namespace.pools
        }
        groups = [resource_group({team.scoped(pool): compute | quota for pool, quota in quotas.items()})]
    slots = resource_group({team.cluster.flavor: {SLOT: 1}})
    team.queue("main", resourceGroups=groups if namespace.slot_queue else [*groups, slots])
    if namespace.slot_queue:
        team.queue(SLOT_QUEUE, resourceGroups=[slots])


def _flavors_on(team: StandInTeam, namespace: Namespace, pool: str) -> dict[str, str]:
    compute = [*_COMPUTE, *(["pods"] if namespace.pods_quota else [])]
    return dict.fromkeys(compute, team.scoped(GENERAL) if namespace.split_groups else pool) | dict.fromkeys(
        _FITTINGS, pool
    )
