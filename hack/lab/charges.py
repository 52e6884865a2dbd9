"""What a pod needs and what a Workload holds, in thousandths, so that sums are exact."""

from collections import Counter

from .objects import Json, admitted, dig, quantity

# By flavor and resource.
Held = Counter[tuple[str, str]]


def amounts(resources: Json) -> Counter[str]:
    return +Counter({resource: round(quantity(amount) * 1000) for resource, amount in resources.items()})


def needs(pod: Json) -> Counter[str]:
    """As Kubernetes sums a stored pod: its containers and sidecars, or an init container if more, and its overhead."""

    def requests(container: Json) -> Counter[str]:
        return amounts(dig(container, "resources", "requests", default={}))

    sidecars: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in pod["spec"].get("initContainers", []):
        if container.get("restartPolicy") == "Always":
            sidecars += requests(container)
        else:
            starting |= sidecars + requests(container)
    working = sum(map(requests, pod["spec"]["containers"]), sidecars)
    return (working | starting) + amounts(pod["spec"].get("overhead", {}))


def held(workload: Json) -> Held:
    """The quota that Kueue counts for a Workload, less the pods that it has been told it may reclaim."""
    total: Held = Counter()
    if not admitted(workload):
        return total
    left = Counter({each["name"]: each["count"] for each in workload["spec"]["podSets"]})
    left.subtract({each["name"]: each["count"] for each in workload["status"].get("reclaimablePods", [])})
    for assignment in (each for each in workload["status"]["admission"]["podSetAssignments"] if each["count"]):
        # What was reclaimable before the admission is not in the assignment's count.
        count = min(assignment["count"], left[assignment["name"]])
        for resource, amount in amounts(assignment.get("resourceUsage", {})).items():
            total[dig(assignment, "flavors", resource, default=""), resource] += amount // assignment["count"] * count
    return +total
