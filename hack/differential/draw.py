"""Draws a case from a seed. Every case can run step by step: each step has a pool that takes it, within the limits."""

from dataclasses import replace
from random import Random
from typing import Literal

from lab import Json
from lab.furnishings import EXCLUDED, GPU, RENAMED

from .case import FITTED, POD_CLASSES, RACKED, WORKLOAD_CLASSES, Case, Namespace, Placement, Pool, Priority, Run, Step

_SPOT = "example.com/spot"
# Each gives every container a default request for CPU: a default limit, a `max` and a `min` all imply one.
_CONTAINER_LIMITS: list[Json] = [
    {"defaultRequest": {"cpu": "250m"}},
    {"defaultRequest": {"cpu": "100m", "memory": "64Mi"}},
    {"min": {"cpu": "100m", "memory": "32Mi"}},
    {"default": {"cpu": "2"}},
    {"max": {"cpu": "2"}, "defaultRequest": {"cpu": "150m"}},
    {"max": {"cpu": "2", "memory": "2Gi"}, "min": {"cpu": "50m"}},
]


def draw(seed: int, with_devices: bool = True) -> Case:
    random = Random(seed)
    namespace = _namespace(random)
    run = _run(random, namespace)
    if not with_devices:
        run = replace(run, steps=tuple(replace(step, devices=0) for step in run.steps))
    return Case(seed, namespace, run)


def _chance(random: Random, percent: int) -> bool:
    return random.randrange(100) < percent


def _namespace(random: Random) -> Namespace:
    split_groups = _chance(random, 15)
    pools = _pools(random, split_groups)
    container_limits = random.choice(_CONTAINER_LIMITS) if _chance(random, 65) else {}
    pod_limits: Json = {"min": {"cpu": "100m"}} if _chance(random, 15) else {}
    # A Pod's `max` refuses every pod that has a container without a limit.
    if container_limits.keys() & {"default", "max"} and _chance(random, 50):
        pod_limits["max"] = {"cpu": "9"}
    # So does a quota on requests, for a container without a request.
    resource_quota = {"pods": 100} | ({"requests.cpu": 500} if container_limits else {})
    return Namespace(
        pools=pools,
        split_groups=split_groups,
        pods_quota=_chance(random, 20),
        # A slot's flavor would keep Kueue from implying topology in a queue whose flavors all have one.
        slot_queue=_chance(random, 40) or pools == (Pool(RACKED),),
        container_limits=container_limits,
        pod_limits=pod_limits,
        resource_quota=resource_quota if _chance(random, 30) else {},
        sidecar=random.choice(("native", "plain")) if _chance(random, 30) else "",
        default_priority=_chance(random, 35),
    )


def _pools(random: Random, split_groups: bool) -> tuple[Pool, ...]:
    fitted = random.choice([Pool(FITTED), Pool(FITTED, GPU), Pool(FITTED, GPU), Pool(FITTED, GPU, "flavor")])
    if split_groups:
        return Pool("plain"), fitted
    if _chance(random, 4):
        return (Pool(RACKED),)
    pools = [random.choice([Pool("plain"), Pool("plain", "example.com/batch", "flavor")])]
    pools += [
        pool for pool, odds in ((fitted, 70), (Pool("spot", _SPOT), 50), (Pool(RACKED), 12)) if _chance(random, odds)
    ]
    random.shuffle(pools)
    return tuple(pools)


def _run(random: Random, namespace: Namespace) -> Run:
    engine: Literal["argo", "tekton"] = "argo" if _chance(random, 60) else "tekton"
    graph: Literal["steps", "dag"] = "steps" if engine == "argo" and _chance(random, 50) else "dag"
    steps: list[Step] = []
    for name in "abcd"[: random.randint(1, 4)]:
        step = _step(random, namespace, name, engine)
        steps.append(replace(step, after=_dependencies(random, steps, graph)))
    if engine == "argo" and len(steps) > 1 and _chance(random, 30):
        steps[0] = replace(steps[0], kind="daemon", pods=1, fails="")
        # Argo stops a daemon when all else has ended, which could be before it has started.
        steps[1:] = [replace(step, after=step.after or (steps[0].name,)) for step in steps[1:]]
    # These two come after all others, so that a failure does not leave it to chance which steps run.
    if _chance(random, 10):
        last = replace(_step(random, namespace, "last", engine), kind="single", pods=1, fails="always")
        steps.append(replace(last, after=tuple(step.name for step in steps)))
    if _chance(random, 15):
        handler = replace(_step(random, namespace, "leave", engine), kind="exit handler", pods=1, fails="")
        steps.append(replace(handler, after=tuple(step.name for step in steps)))
    shared = _priority(random) if _chance(random, 25) else Priority()
    steps = [replace(step, priority=_priority(random) if _chance(random, 4) else shared) for step in steps]
    priority = _priority(random) if _chance(random, 30) else Priority()
    return Run(engine, graph, tuple(steps), priority, tolerates=_SPOT if _chance(random, 15) else "")


def _dependencies(random: Random, earlier: list[Step], graph: str) -> tuple[str, ...]:
    if graph == "dag":
        return tuple(step.name for step in earlier if _chance(random, 55))
    return earlier[-1].after if earlier and _chance(random, 35) else tuple(step.name for step in earlier)


def _priority(random: Random) -> Priority:
    if _chance(random, 50):
        return Priority(workload_class=random.choice(list(WORKLOAD_CLASSES)))
    return Priority(pod_class=random.choice(list(POD_CLASSES)))


def _step(random: Random, namespace: Namespace, name: str, engine: str) -> Step:
    pool = random.choice(namespace.pools)
    kind: Literal["single", "loop", "gang"] = random.choice(("single", "single", "loop", "gang"))
    extended = {}
    if pool.name == FITTED and (namespace.split_groups or _chance(random, 75)):
        extended[GPU if _chance(random, 70) else RENAMED] = random.choice((1, 1, 2, 3))
    if _chance(random, 10):
        extended[EXCLUDED] = 1
    return Step(
        name=name,
        resources=_resources(random, namespace, extended, engine),
        kind=kind,
        pods=1 if kind == "single" else random.randint(2, 3),
        placement=_placement(random, namespace, pool, has_gpu=GPU in extended),
        second_container=_chance(random, 20),
        runtime_class=_chance(random, 8),
        in_one_rack=pool.name == RACKED and (len(namespace.pools) > 1 or _chance(random, 50)),
        # Tekton has no field for claims.
        devices=random.randint(1, 2) if pool.name == FITTED and _chance(random, 15) and engine == "argo" else 0,
        fails="once" if kind == "single" and _chance(random, 15) else "",
    )


def _resources(random: Random, namespace: Namespace, extended: Json, engine: str) -> Json:
    own = {"cpu": random.choice(("250m", "333m", "500m", "1", "1500m", "2"))}
    if namespace.container_limits and _chance(random, 15):
        own = {}
    if _chance(random, 40):
        own["memory"] = random.choice(("100Mi", "300M", "1Gi"))
    # Tekton gives a step with only limits the default request, and its pod is refused if that is the larger.
    has_large_default = namespace.container_limits.keys() & {"default", "max"}
    if _chance(random, 15) and not (engine == "tekton" and has_large_default):
        return {"limits": own | extended}
    return {"requests": own | (extended if _chance(random, 50) else {}), "limits": extended}


def _placement(random: Random, namespace: Namespace, pool: Pool, has_gpu: bool) -> Placement:
    """One that `pool` satisfies. Kueue may find an earlier pool that does too."""
    is_tolerated = pool.tolerated_by == "flavor" or (pool.taint == GPU and has_gpu)
    placement = Placement(tolerates="" if is_tolerated else pool.taint)
    others = [each.name for each in namespace.pools if each != pool]
    if _chance(random, 40):
        placement = replace(placement, by=random.choice(("selector", "affinity")), pool=pool.name)
    elif others and _chance(random, 15):
        placement = replace(placement, by="anti-affinity", pool=random.choice(others))
    if placement != Placement() and _chance(random, 35):
        return replace(placement, variables=random.choice(("run", "step")))
    return placement
