"""Sends AdmissionReviews to a hook: one to see the answer, or a stream of them through wrk."""

import base64
import json
import os
import signal
import ssl
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from lab import Api, Json, LabError
from lab.sandbox import Sandbox
from lab.waiting import PATIENCE

from .patches import json_patch
from .samples import compact, review


@dataclass(frozen=True)
class Load:
    answered: int
    p99_ms: float


class Hook:
    def __init__(self, sandbox: Sandbox, port: int, path: str = "/mutate") -> None:
        self._sandbox, self._port, self._path = sandbox, port, path
        self._file = sandbox.folder / f"reviews-{port}.jsonl"
        # Like wrk, it does not check who answers on the sandbox's loopback.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        self._client = Api(lambda: sandbox.connect(port), tls, "none")

    def admit(self, obj: Json) -> Json:
        """The object as the hook would have it created."""
        response = self.send(compact(review(obj)))
        return json_patch(obj, json.loads(base64.b64decode(response["patch"]))) if "patch" in response else obj

    def send(self, body: bytes) -> Json:
        """The response to an AdmissionReview, which must allow its object."""
        response: Json = self._client.request("POST", self._path, body)["response"]
        if not response["allowed"]:
            raise LabError(f"{self._path} refused an object: {response['status']}")
        return response

    def prepare(self, objects: Iterable[Json]) -> None:
        """Sets what load() sends."""
        self._file.write_bytes(b"".join(compact(review(each)) + b"\n" for each in objects))

    def load(
        self, during: Callable[[], object], connections: int, pause_ms: int = 0, cores: Iterable[int] = ()
    ) -> Load:
        """Sends reviews for as long as `during` takes."""
        allowed = ",".join(map(str, cores or os.sched_getaffinity(0)))
        command: list[str | Path] = ["taskset", "--cpu-list", allowed, "stdbuf", "-oL", "wrk"]
        command += ["--threads=1", f"--connections={connections}"]
        command += ["--duration=10m", "--timeout=30s", f"--script={Path(__file__).with_name('load.lua')}"]
        command += [f"https://127.0.0.1:{self._port}{self._path}", "--", self._file, str(pause_ms)]
        with subprocess.Popen(self._sandbox.inside(command), stdout=subprocess.PIPE, text=True) as wrk:
            try:
                # Its first line says that it has begun.
                if wrk.stdout and wrk.stdout.readline():
                    during()
            finally:
                wrk.send_signal(signal.SIGINT)
            output = wrk.communicate(timeout=PATIENCE)[0]
        if wrk.returncode:
            raise LabError(f"wrk exited with {wrk.returncode}:\n{output}")
        answered, failed, p99 = map(int, output.splitlines()[-1].split())
        if failed or not answered:
            raise LabError(f"not every review was answered:\n{output}")
        return Load(answered, p99 / 1000)
