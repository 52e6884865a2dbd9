"""As much of Kubernetes' patch formats as Gangway and Kueue write. Neither function changes its arguments."""

from typing import Any

from lab import Json
from lab.objects import dig, finalizers, gates, merged


class Conflict(Exception):
    """A JSON patch's test failed."""


def json_patch(obj: Json, operations: list[Json]) -> Json:
    for operation in operations:
        path = [each.replace("~1", "/").replace("~0", "~") for each in operation["path"].split("/")[1:]]
        obj = _apply(obj, path, operation["op"], operation.get("value"))
    return obj


def _apply(parent: Any, path: list[str], verb: str, value: Any) -> Any:
    parent = parent.copy()
    is_list = isinstance(parent, list)
    key = (len(parent) if path[0] == "-" else int(path[0])) if is_list else path[0]
    if path[1:]:
        parent[key] = _apply(parent[key], path[1:], verb, value)
    elif verb == "test":
        if parent[key] != value:
            raise Conflict(key)
    elif verb == "remove":
        del parent[key]
    elif verb == "add" and is_list:
        parent.insert(key, value)
    else:
        parent[key] = value
    return parent


def strategic_merge(pod: Json, patch: Json) -> Json:
    """Finalizers and conditions change one by one, and scheduling gates are removed. The rest is a merge patch."""
    if changes := dig(patch, "status", "conditions"):
        by_type = {each["type"]: each for each in [*(dig(pod, "status", "conditions") or []), *changes]}
        patch = merged(patch, {"status": {"conditions": [each for each in by_type.values() if "$patch" not in each]}})
    removal = "$deleteFromPrimitiveList/finalizers"
    dropped = patch["metadata"].get(removal, [])
    kept = [each for each in dict.fromkeys(finalizers(pod) + finalizers(patch)) if each not in dropped]
    lifted = gates(patch) if "spec" in patch else []
    left = [{"name": each} for each in gates(pod) if each not in lifted]
    lists = {"metadata": {removal: None, "finalizers": kept or None}, "spec": {"schedulingGates": left or None}}
    return merged(merged(pod, patch), lists)
