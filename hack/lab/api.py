"""A small Kubernetes client, safe to share between threads.

A kind is named as for kubectl, by its kind or plural and optionally its group: "Pod", "pods",
"workloads.scheduling.k8s.io". Where a bare name is ambiguous, the core group wins, and then Kueue's.
"""

import builtins
import copy
import http.client
import json
import select
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from .objects import Json, dig
from .tools import LabError
from .waiting import PATIENCE

# What a call raises while the API server is down or on its way there.
UNREACHABLE = (OSError, http.client.HTTPException)
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            self.message = str(json.loads(body)["message"])
        except (ValueError, KeyError, TypeError):
            self.message = body.decode(errors="replace")
        self.status = status
        super().__init__(f"{status}: {self.message}")


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, namespace: str | None = None, name: str = "") -> str:
        root = f"/apis/{self.api_version}" if self.group else "/api/v1"
        scope = f"/namespaces/{namespace}" if namespace and self.namespaced else ""
        return f"{root}{scope}/{self.plural}" + (f"/{quote(name)}" if name else "")


def kind_of(obj: Json) -> str:
    group = obj["apiVersion"].rpartition("/")[0]
    return f"{obj['kind']}.{group}" if group else str(obj["kind"])


class Api:
    def __init__(self, dial: Callable[[], socket.socket], tls: ssl.SSLContext | None = None, token: str = "") -> None:
        """Without `tls` and `token`, `dial` leads to a proxy that has the credentials."""
        self._dial, self._tls, self._token = dial, tls, token
        self._idle: list[http.client.HTTPConnection] = []
        self._resources: dict[str, Resource] = {}
        # Every warning that the server has sent to this client, oldest first.
        self.warnings: list[str] = []

    def as_user(self, token: str) -> "Api":
        other = Api(self._dial, self._tls, token)
        other._resources = self._resources
        return other

    def with_own_warnings(self) -> "Api":
        """The same client, for a caller that must tell its warnings from those of other threads."""
        other = copy.copy(self)
        other.warnings = []
        return other

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def resource(self, kind: str) -> Resource:
        if not self.serves(kind):
            raise LabError(f"the cluster does not serve {kind}")
        return self._resources[kind.lower()]

    def serves(self, kind: str) -> bool:
        if kind.lower() not in self._resources:
            self._discover()
        return kind.lower() in self._resources

    def create(self, obj: Json, namespace: str | None = None, dry_run: bool = False) -> Json:
        path = self.resource(kind_of(obj)).path(obj["metadata"].get("namespace", namespace))
        return self.request("POST", path + ("?dryRun=All" if dry_run else ""), obj)

    def apply(self, obj: Json, namespace: str | None = None) -> Json:
        path = f"{self._path_of(obj, namespace)}?fieldManager=lab&force=true"
        return self.request("PATCH", path, obj, "application/apply-patch+yaml")

    def replace(self, obj: Json) -> Json:
        return self.request("PUT", self._path_of(obj), obj)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", self.resource(kind).path(namespace, name))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, selector: str = "") -> builtins.list[Json]:
        return self.snapshot(kind, namespace, selector)[0]

    def snapshot(self, kind: str, namespace: str | None = None, selector: str = "") -> tuple[builtins.list[Json], int]:
        """The objects, and the resource version at which they were read."""
        resource = self.resource(kind)
        answer = self.request("GET", f"{resource.path(namespace)}?{urlencode({'labelSelector': selector})}")
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [header | item for item in answer["items"] or []], int(answer["metadata"]["resourceVersion"])

    def patch(self, obj: Json, patch: Json | builtins.list[Json], subresource: str = "", style: str = "merge") -> Json:
        """A list is a JSON patch. A dictionary is a patch of the given style: merge or strategic-merge."""
        path = self._path_of(obj) + (f"/{subresource}" if subresource else "")
        content_type = f"application/{style if isinstance(patch, dict) else 'json'}-patch+json"
        return self.request("PATCH", path, patch, content_type)

    def delete(self, obj: Json, **options: Any) -> None:
        """Takes the fields of DeleteOptions. An object that is gone already is no error."""
        try:
            self.request("DELETE", self._path_of(obj), {"propagationPolicy": "Background"} | options)
        except ApiError as error:
            if error.status != 404:
                raise

    def token(self, namespace: str, account: str, pod: Json | None = None) -> str:
        """A ServiceAccount's token, bound to `pod` if one is given."""
        spec: Json = {"expirationSeconds": 7 * 24 * 3600}
        if pod:
            identity = {key: pod["metadata"][key] for key in ("name", "uid")}
            spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Pod", **identity}
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return str(self.request("POST", path, {"spec": spec})["status"]["token"])

    def request(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Json:
        return dict(json.loads(self.raw(method, path, body, {"Content-Type": content_type})))

    def raw(self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None) -> bytes:
        deadline = time.monotonic() + PATIENCE
        while True:
            connection = self._connection()
            try:
                response = self._send(connection, method, path, body, headers or {})
                answer = response.read()
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)
            # A cache that is still filling answers 429.
            if response.status != 429 or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        self.warnings += [json.loads(each.split(" ", 2)[2]) for each in response.headers.get_all("Warning", [])]
        if response.status >= 300:
            raise ApiError(response.status, answer)
        return answer

    def stream(self, path: str) -> http.client.HTTPResponse:
        """The answer to a watch, on a connection of its own that closes with it."""
        connection = self._connect(timeout=None)
        response = self._send(connection, "GET", path, None, {"Connection": "close"})
        if response.status >= 300:
            with response:
                raise ApiError(response.status, response.read())
        return response

    def _send(
        self, connection: http.client.HTTPConnection, method: str, path: str, body: object, headers: dict[str, str]
    ) -> http.client.HTTPResponse:
        headers = {"User-Agent": "lab", **headers} | ({"Authorization": f"Bearer {self._token}"} if self._token else {})
        encoded = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, path, encoded, headers)
        return connection.getresponse()

    def _connection(self) -> http.client.HTTPConnection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._connect(PATIENCE)
            # An idle connection that has something to read was closed by the server.
            if connection.sock and not select.select([connection.sock], [], [], 0)[0]:
                return connection
            connection.close()

    def _connect(self, timeout: float | None) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1")
        connection.auto_open = 0
        plain = self._dial()
        plain.settimeout(timeout)
        connection.sock = self._tls.wrap_socket(plain, server_hostname="127.0.0.1") if self._tls else plain
        return connection

    def _path_of(self, obj: Json, namespace: str | None = None) -> str:
        return self.resource(kind_of(obj)).path(obj["metadata"].get("namespace", namespace), obj["metadata"]["name"])

    def _discover(self) -> None:
        found = [
            Resource(
                group["metadata"].get("name", ""),
                version["version"],
                each["responseKind"]["kind"],
                each["resource"],
                each["scope"] == "Namespaced",
            )
            for root in ("/api", "/apis")
            for group in json.loads(self.raw("GET", root, headers={"Accept": _DISCOVERY}))["items"]
            for version in group["versions"]
            for each in version.get("resources", [])
            # An aggregated API may have resources that are only parents of subresources.
            if dig(each, "responseKind", "kind")
        ]
        for resource in sorted(found, key=lambda each: (each.group != "", each.group != "kueue.x-k8s.io")):
            for name in (resource.kind.lower(), resource.plural):
                self._resources.setdefault(f"{name}.{resource.group}", resource)
                if name not in self._resources or resource.group in ("", "kueue.x-k8s.io"):
                    self._resources[name] = self._resources[f"{name}.{resource.group}"]
