"""A network namespace with no way out, and the processes in it.

Argo and Tekton listen on every interface, and here that is harmless. Every sandbox has all ports to itself. The caller
stays outside and reaches in through sockets that were made inside.
"""

import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .tools import LabError, output_of
from .waiting import PATIENCE, wait_for

PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


class Sandbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair()
        user = ["--user", "--map-root-user"] if os.geteuid() else []
        with theirs:
            self._keeper = subprocess.Popen(
                ["unshare", *user, "--net", sys.executable, "-I", Path(__file__).with_name("keeper.py")],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={**os.environ, "PATH": PATH},
                process_group=0,
            )
        try:
            self.new_socket().close()
        except OSError as error:
            self.close()
            raise LabError(
                "cannot make a network namespace: that takes root or unprivileged user namespaces"
            ) from error

    def new_socket(self) -> socket.socket:
        with self._lock:
            self._channel.sendall(b".")
            _, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise ConnectionError("the sandbox has ended")
        os.set_inheritable(descriptors[0], False)
        return socket.socket(fileno=descriptors[0])

    def connect(self, port: int) -> socket.socket:
        connection = self.new_socket()
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.connect(("127.0.0.1", port))
        except OSError:
            connection.close()
            raise
        return connection

    def listens(self, port: int) -> bool:
        try:
            self.connect(port).close()
        except ConnectionError:
            return False
        return True

    def get(self, port: int, path: str) -> str | None:
        """The body of a plain HTTP answer, or None unless its status is 200."""
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.sock = self.connect(port)
            connection.sock.settimeout(PATIENCE)
            connection.request("GET", path)
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else None
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()

    def inside(self, command: Sequence[str | Path]) -> list[str]:
        """The command line that runs `command` in the namespace, as the same process."""
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        return ["nsenter", f"--target={self._keeper.pid}", *user, "--net", *map(str, command)]

    def output_of(self, *command: str | Path, stdin: str = "") -> str:
        return output_of("env", f"PATH={PATH}", *self.inside(command), stdin=stdin)

    def environment(self, extra: Mapping[str, str]) -> dict[str, str]:
        """Passes on the sanitizers' options, and none of the caller's other settings or credentials."""
        sanitizers = {key: value for key, value in os.environ.items() if key.endswith("SAN_OPTIONS")}
        return {"PATH": PATH, "HOME": str(self.folder), **sanitizers, **extra}

    def spawn(self, command: Sequence[str | Path], env: Mapping[str, str], log: Path) -> "subprocess.Popen[bytes]":
        """Starts a process that cannot outlive the sandbox."""
        with log.open("ab") as output:
            return subprocess.Popen(
                self.inside(command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=self.environment(env),
                process_group=self._keeper.pid,
            )

    def close(self) -> None:
        self._channel.close()
        self._keeper.wait()


@dataclass
class Process:
    """A component that can be stopped and started again. Its log runs on across restarts."""

    sandbox: Sandbox
    name: str
    command: Sequence[str | Path]
    ready: Callable[[], object]
    env: Mapping[str, str] = field(default_factory=dict)
    _child: "subprocess.Popen[bytes] | None" = None

    @property
    def log(self) -> Path:
        return self.sandbox.folder / f"{self.name}.log"

    @property
    def pid(self) -> int | None:
        """None while it is stopped."""
        return self._child.pid if self._child else None

    def tail(self, lines: int = 40) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:]) if self.log.exists() else ""

    def check(self) -> None:
        """Raises if it ended without being asked to. It then counts as stopped."""
        child = self._child
        if child and child.poll() is not None and child is self._child:
            self._child = None
            raise LabError(f"{self.name} exited with {child.returncode}; {self.log} ends:\n{self.tail()}")

    def start(self, wait: bool = True) -> None:
        if not self._child:
            self._child = self.sandbox.spawn(self.command, self.env, self.log)
        if wait:
            wait_for(self._is_ready, f"{self.name} to be ready (see {self.log})")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Returns its exit status once it has ended, or None if it was not running."""
        self.check()
        child, self._child = self._child, None
        if not child:
            return None
        child.send_signal(how)
        try:
            return child.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            raise LabError(f"{self.name} did not stop on {how.name}; {self.log} ends:\n{self.tail()}") from None

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def _is_ready(self) -> bool:
        self.check()
        return bool(self.ready())
