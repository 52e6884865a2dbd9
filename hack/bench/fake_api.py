"""An API server for sizes that the real one cannot reach on a small machine: lists, watches and writes, no checks.

It serves Argo's and Kueue's kinds and no discovery. Objects are kept encoded, so that listing them costs little.
"""

import contextlib
import json
import queue
import re
import socket
import ssl
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from lab import Json
from lab.objects import merged, name

from .patches import Conflict, json_patch, strategic_merge
from .samples import compact, stored

_PATH = re.compile(r"/(?:api|apis/(?!tekton)[^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/status)?")
_VERSION = re.compile(rb'"resourceVersion":"(\d+)"')
_EXPIRED = b'{"type":"ERROR","object":{"kind":"Status","code":410}}\n'
_PATCHES: dict[str, Callable[..., Json]] = {
    "application/merge-patch+json": merged,
    "application/json-patch+json": json_patch,
    "application/strategic-merge-patch+json": strategic_merge,
}


class Store:
    """Objects by plural and name, whatever their namespace."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self.objects: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        self.watchers: defaultdict[str, list[queue.SimpleQueue[bytes]]] = defaultdict(list)
        # By verb and plural.
        self.requests: Counter[tuple[str, str]] = Counter()
        self.version = 1
        self._listed: dict[str, tuple[list[bytes], int]] = {}
        # Lists wait while this is held.
        self.list_gate = threading.Lock()
        self._changed_at: Counter[str] = Counter()

    def get(self, plural: str, key: str) -> Json:
        return dict(json.loads(self.objects[plural][key]))

    def put(self, plural: str, obj: Json) -> bytes:
        body = compact({"metadata": {}} | obj | {"metadata": {"resourceVersion": ""} | obj["metadata"]})
        return self._record(plural, name(obj), body.replace(b'"resourceVersion":""', b'"resourceVersion":"0"', 1))

    def change(self, plural: str, key: str, changes: Json, how: Callable[..., Json] = merged) -> bytes:
        with self.lock:
            return self.put(plural, how(self.get(plural, key), changes))

    def touch(self, plural: str, key: str) -> None:
        """Gives the object a new version."""
        with self.lock:
            self._record(plural, key, self.objects[plural][key])

    def delete(self, plural: str, key: str) -> bytes:
        with self.lock:
            self._record(plural, key, self.objects[plural][key], b"DELETED")
            return self.objects[plural].pop(key)

    def expire(self, *plurals: str) -> None:
        """Changes every object unseen, and then tells its watchers to list again."""
        with self.lock:
            watchers = [each for plural in plurals for each in self.watchers.pop(plural)]
            for plural in plurals:
                for key in self.objects[plural]:
                    self.touch(plural, key)
        for watcher in watchers:
            watcher.put(_EXPIRED)

    def page(self, plural: str, start: int, limit: int) -> bytes:
        with self.list_gate, self.lock:
            # Copying for each page would make a list's time quadratic.
            if start == 0:
                self._listed[plural] = list(self.objects[plural].values()), self.version
            items, version = self._listed[plural]
        metadata = {"resourceVersion": str(version)}
        if start + limit < len(items):
            metadata["continue"] = str(start + limit)
        return b'{"metadata":%b,"items":[%b]}' % (compact(metadata), b",".join(items[start : start + limit]))

    def watch(self, plural: str, since: int) -> "queue.SimpleQueue[bytes]":
        """It keeps no history, so a watcher that has missed a change must list again."""
        events: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        with self.lock:
            if since < self._changed_at[plural]:
                events.put(_EXPIRED)
            else:
                self.watchers[plural].append(events)
        return events

    def _record(self, plural: str, key: str, body: bytes, change: bytes = b"MODIFIED") -> bytes:
        with self.lock:
            self._changed_at[plural] = self.version = self.version + 1
            body = self.objects[plural][key] = _VERSION.sub(b'"resourceVersion":"%d"' % self.version, body, count=1)
            for watcher in self.watchers[plural]:
                watcher.put(b'{"type":"%b","object":%b}\n' % (change, body))
            self.changed.notify_all()
            return body


def serve(store: Store, listener: socket.socket, tls: ssl.SSLContext) -> None:
    """Returns when the listener is shut down."""

    def converse(plain: socket.socket) -> None:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), tls.wrap_socket(plain, server_side=True) as connection:
            _Handler(connection, ("", 0), store)  # type: ignore[arg-type]

    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=converse, args=(listener.accept()[0],), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Store  # type: ignore[assignment]

    def do_GET(self) -> None:
        url, store = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        namespace, plural, key = found.groups() if (found := _PATH.fullmatch(url.path)) else ("", "", "")
        if query.get("labelSelector", "workflows.argoproj.io/workflow") != "workflows.argoproj.io/workflow":
            plural += " of other engines"
        with store.lock:
            store.requests["WATCH" if "watch" in query else self.command, plural] += 1
        if not found or (key and key not in store.objects[plural]):
            self._answer(404, b"{}")
        elif self.command != "GET":
            self._answer(*self._write(namespace, plural, key, json.loads(body or "{}")))
        elif key:
            self._answer(200, store.objects[plural][key])
        elif "watch" in query:
            self._stream(store.watch(plural, int(query["resourceVersion"])))
        else:
            self._answer(200, store.page(plural, int(query.get("continue", 0)), int(query["limit"])))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _write(self, namespace: str, plural: str, key: str, body: Json) -> tuple[int, bytes]:
        store = self.server
        with store.lock:
            if self.command == "POST":
                exists = name(body) in store.objects[plural]
                return (409, b"{}") if exists else (201, store.put(plural, stored(body, namespace)))
            if self.command == "DELETE":
                return 200, store.delete(plural, key)
            old = store.get(plural, key)
            try:
                new = body if self.command == "PUT" else _PATCHES[self.headers["Content-Type"]](old, body)
            except Conflict:
                return 422, b"{}"
            is_current = new["metadata"]["resourceVersion"] == old["metadata"]["resourceVersion"]
            return (200, store.put(plural, new)) if is_current else (409, b"{}")

    def _answer(self, status: int, body: bytes) -> None:
        self.wfile.write(b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))

    def _stream(self, events: "queue.SimpleQueue[bytes]") -> None:
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        event = b""
        while event != _EXPIRED:
            event = events.get()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
