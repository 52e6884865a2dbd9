"""A mutating webhook that adds containers to pods, as a service mesh does. It is called after Gangway's."""

import base64
import contextlib
import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler

from .control_plane import ControlPlane
from .objects import Json, manifest

# The label of the namespaces whose pods it is asked about.
INJECTED = "lab/injected"
_PORT = 9446


class Injector:
    def __init__(self, plane: ControlPlane, closed: threading.Event) -> None:
        # By namespace. One with `restartPolicy` is added as an init container.
        self.sidecars: dict[str, Json] = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(plane.certs / "tls.crt", plane.certs / "tls.key")
        listener = plane.sandbox.new_socket()
        listener.bind(("127.0.0.1", _PORT))
        listener.listen(128)
        listener.settimeout(1)
        threading.Thread(target=self._accept, args=(listener, closed), name="injector", daemon=True).start()
        hook = {
            "name": "sidecars.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": f"https://127.0.0.1:{_PORT}/", "caBundle": plane.ca_bundle},
            "namespaceSelector": {"matchLabels": {INJECTED: "true"}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        }
        kind = "MutatingWebhookConfiguration"
        plane.api.apply(manifest("admissionregistration.k8s.io/v1", kind, "sidecars", webhooks=[hook]))

    def _accept(self, listener: socket.socket, closed: threading.Event) -> None:
        with listener:
            while not closed.is_set():
                with contextlib.suppress(TimeoutError):
                    threading.Thread(target=self._serve, args=listener.accept(), daemon=True).start()

    def _serve(self, connection: socket.socket, peer: tuple[str, int]) -> None:
        sidecars = self.sidecars

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(_answer(review, sidecars[review["request"]["namespace"]])).encode()
                self.send_response_only(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        # The API server may be killed in the middle of a call.
        with contextlib.suppress(OSError), self._tls.wrap_socket(connection, server_side=True) as secured:
            Handler(secured, peer, None)  # type: ignore[arg-type]


def _answer(review: Json, sidecar: Json) -> Json:
    field = "initContainers" if "restartPolicy" in sidecar else "containers"
    containers = [*review["request"]["object"]["spec"].get(field, []), sidecar]
    patch = json.dumps([{"op": "add", "path": f"/spec/{field}", "value": containers}])
    response = {"uid": review["request"]["uid"], "allowed": True, "patchType": "JSONPatch"}
    response["patch"] = base64.b64encode(patch.encode()).decode()
    return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}
