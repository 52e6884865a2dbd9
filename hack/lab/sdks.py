"""Runs programs that are written with a Python SDK, in a cluster's sandbox, which has no network but loopback."""

import shutil
import tempfile
from pathlib import Path

from .local import LocalCluster
from .stand_in.datastore import Datastore
from .tools import LabError, sdk_python


def run_program(
    cluster: LocalCluster, namespace: str, program: Path, *args: str, part: str = "sdks", **env: str
) -> str:
    """Returns what it printed. Metaflow deploys to this namespace, and uploads the flow's code to a stand-in."""
    # Metaflow packs up the program's folder, and writes beside it.
    with tempfile.TemporaryDirectory(dir=cluster.folder) as folder, Datastore(cluster.sandbox) as datastore:
        shutil.copy(program, folder)
        settings = {
            "HOME": folder,
            "USER": "lab",
            "METAFLOW_DEFAULT_DATASTORE": "s3",
            "METAFLOW_DATASTORE_SYSROOT_S3": "s3://lab/metaflow",
            "METAFLOW_S3_ENDPOINT_URL": datastore.url,
            "METAFLOW_KUBERNETES_NAMESPACE": namespace,
            # Without these, boto3 would look for credentials at a cloud's metadata address.
            "AWS_ACCESS_KEY_ID": "lab",
            "AWS_SECRET_ACCESS_KEY": "lab",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        variables = (f"{key}={value}" for key, value in (settings | env).items())
        result = cluster.run(
            "env", f"--chdir={folder}", *variables, sdk_python(part), program.name, *args, namespace=namespace
        )
    if result.returncode:
        raise LabError(f"{program.name} exited with {result.returncode}:\n{result.stderr.strip()}")
    return result.stdout
