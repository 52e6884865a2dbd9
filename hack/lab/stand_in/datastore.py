"""As much of S3 as Metaflow needs to deploy a flow, on the loopback of a sandbox."""

import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..sandbox import Sandbox


class Datastore(ThreadingHTTPServer):
    """Use it in a `with` statement. It notes the size of each object, and keeps no contents, since no step runs."""

    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = sandbox.new_socket()
        self.socket.bind(("127.0.0.1", 0))
        self.server_activate()
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        # By "/bucket/key".
        self.sizes: dict[str, int] = {}
        threading.Thread(target=self.serve_forever, name="datastore", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Datastore
    # The client waits for "100 Continue", which HTTP/1.0 does not have.
    protocol_version = "HTTP/1.1"

    def do_HEAD(self) -> None:
        size = self.server.sizes.get(self.path)
        self._answer(HTTPStatus.NOT_FOUND if size is None else HTTPStatus.OK, size or 0)

    def do_PUT(self) -> None:
        self.server.sizes[self.path] = len(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(HTTPStatus.OK, 0)

    def log_message(self, format: str, *args: object) -> None:
        """Silent, where the base class prints each request."""

    def _answer(self, status: HTTPStatus, length: int) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Last-Modified", self.date_time_string())
        self.end_headers()
