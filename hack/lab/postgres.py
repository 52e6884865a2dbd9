"""A database in the sandbox, for Argo to offload its nodes' status to."""

from pathlib import Path

from .control_plane import ControlPlane
from .objects import Json, manifest
from .sandbox import Process
from .tools import program

ARGO_ENV = {"ALWAYS_OFFLOAD_NODE_STATUS": "true"}

# It refuses to run as root, so it is another user in a namespace of its own.
_AS_A_USER = ("unshare", "--user", "--map-user=1", "--map-group=1")
_USER = "postgres"


def server(plane: ControlPlane) -> Process:
    data = plane.folder / "postgres"
    plane.sandbox.output_of(
        *_AS_A_USER, program("initdb").resolve(), "--no-sync", "--auth=trust", f"--username={_USER}", data
    )
    command: list[str | Path] = [*_AS_A_USER, program("postgres").resolve(), "-D", data, "-k", "", "-F"]
    process: Process = plane.process("postgres", command, lambda: "ready to accept connections" in process.tail())
    return process


def argo_config(plane: ControlPlane) -> Json:
    """Also makes the Secret that it names."""
    plane.api.apply(manifest("v1", "Secret", "postgres", "argo", stringData={"user": _USER, "password": "unused"}))
    database = {
        "host": "127.0.0.1",
        "port": 5432,
        "database": "postgres",
        "tableName": "argo_workflows",
        "userNameSecret": {"name": "postgres", "key": "user"},
        "passwordSecret": {"name": "postgres", "key": "password"},
    }
    return {"persistence": {"nodeStatusOffLoad": True, "postgresql": database}}
