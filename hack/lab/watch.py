"""One list-and-watch for a kind, across all namespaces, shared by everything that follows that kind."""

import json
import threading
from collections.abc import Callable

from .api import UNREACHABLE, Api, ApiError
from .objects import Json, uid, version

# Takes ADDED, MODIFIED or DELETED and the object. Runs on the watch's thread, so it must not block.
Listener = Callable[[str, Json], None]


class Watch:
    def __init__(self, api: Api, kind: str, closed: threading.Event) -> None:
        self._api, self._kind, self._closed = api, kind, closed
        self._lock = threading.RLock()
        self._objects: dict[str, Json] = {}
        self._listeners: list[Listener] = []
        self._version = 0
        # Ranges of resource versions that a fresh list stood in for. Only the last write to each object was seen.
        self.gaps: list[tuple[int, int]] = []
        self._list()
        threading.Thread(target=self._run, name=f"watch {kind}", daemon=True).start()

    def objects(self) -> list[Json]:
        with self._lock:
            return list(self._objects.values())

    def get(self, key: str) -> Json | None:
        """The object with that UID."""
        return self._objects.get(key)

    def follow(self, listener: Listener) -> None:
        """Tells `listener` of every object there is, and then of every change."""
        with self._lock:
            self._listeners.append(listener)
            for obj in self._objects.values():
                listener("ADDED", obj)

    def unfollow(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.remove(listener)

    def has_seen(self, snapshot: list[Json], at: int) -> bool:
        """Whether the watch has caught up with a list of all namespaces that was read at version `at`."""
        with self._lock:
            return self._version >= at or {uid(obj): version(obj) for obj in snapshot} == {
                key: version(obj) for key, obj in self._objects.items()
            }

    def _run(self) -> None:
        expired = False
        while not self._closed.is_set():
            try:
                if expired:
                    self._list()
                expired = self._watch()
            except ApiError as error:
                expired = expired or error.status == 410
            except UNREACHABLE:
                pass
            self._closed.wait(0.2)

    def _list(self) -> None:
        items, at = self._api.snapshot(self._kind)
        with self._lock:
            for key in self._objects.keys() - {uid(obj) for obj in items}:
                last = self._objects[key]
                self._record("DELETED", last | {"metadata": last["metadata"] | {"resourceVersion": str(at)}})
            for obj in items:
                known = self._objects.get(uid(obj))
                if not known or version(known) != version(obj):
                    self._record("MODIFIED" if known else "ADDED", obj)
            if self._version:
                self.gaps.append((self._version, at))
            self._version = at

    def _watch(self) -> bool:
        """Follows the stream until it ends. Returns whether a fresh list is needed."""
        path = self._api.resource(self._kind).path()
        with self._api.stream(f"{path}?watch=true&allowWatchBookmarks=true&resourceVersion={self._version}") as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return bool(event["object"].get("code") != 429)
                with self._lock:
                    if event["type"] != "BOOKMARK":
                        self._record(event["type"], event["object"])
                    self._version = version(event["object"])
        return False

    def _record(self, change: str, obj: Json) -> None:
        if change == "DELETED":
            self._objects.pop(uid(obj), None)
        else:
            self._objects[uid(obj)] = obj
        for listener in self._listeners:
            listener(change, obj)
