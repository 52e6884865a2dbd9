"""The storm's namespace and queues, furnished as real ones are."""

from lab import StandInTeam, furnishings

from . import mix

# Runs are submitted to the first, and some are moved to the second. Each has the whole quota.
QUEUES = ("main", "other")
POOLS = ("spot", "batch")
DEFAULT_PRIORITY = 1000
# An Argo step that requests this fills a pool's quota, with the default for Argo's own container and the sidecar.
WHOLE_POOL = "8800m"
_POOL_CPUS, _SLOTS = 9, 3


def furnish(team: StandInTeam) -> None:
    furnishings.pool(team, "spot", mix.TAINT)
    furnishings.pool(team, "batch", "example.com/batch", tolerated_by="flavor")
    compute = furnishings.resource_group({team.scoped(pool): {"cpu": _POOL_CPUS, "memory": "1Ti"} for pool in POOLS})
    slots = furnishings.resource_group({team.cluster.flavor: {mix.RUNS: _SLOTS}})
    for queue in QUEUES:
        team.queue(queue, preemption=True, resourceGroups=[compute, slots])
    furnishings.pod_priority(team, "default", DEFAULT_PRIORITY, default=True)
    furnishings.inject_sidecar(team, {"cpu": "100m"})
    container = {"defaultRequest": {"cpu": "100m", "memory": "64Mi"}, "min": {"cpu": "10m"}, "max": {"cpu": _POOL_CPUS}}
    furnishings.limit_range(team, container, pod={"min": {"cpu": "100m"}})
    furnishings.resource_quota(team, {"pods": 1000, "requests.cpu": 2000})
