"""Calls to the webhook, for tests of what must not interrupt them."""

import contextlib
import ssl
import threading
from dataclasses import dataclass, field

from lab import ApiError
from lab.objects import manifest
from lab.waiting import PATIENCE

OWNER = {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "name": "traffic", "uid": "traffic", "controller": True}
SPEC = {"containers": [{"name": "main", "image": "busybox", "command": ["true"]}]}
METADATA = {"ownerReferences": [OWNER], "labels": {"tekton.dev/taskRun": "traffic"}}
STEP = manifest("v1", "Pod", "traffic", metadata=METADATA, spec=SPEC)


def refusal(team):
    """Why the API server will not create a step now, if it will not. A dry run calls the hooks like any other."""
    try:
        team.create(STEP, dry_run=True)
    except ApiError as error:
        return error.message
    return None


@dataclass
class Traffic:
    created: int = 0
    failures: list = field(default_factory=list)


@contextlib.contextmanager
def uninterrupted_creation(team, threads=3):
    """Creates steps from before the block until after it, and fails if any is refused."""
    traffic, stop = Traffic(), threading.Event()

    def create():
        while not stop.wait(0.01):
            if failure := refusal(team):
                traffic.failures.append(failure)
            else:
                traffic.created += 1

    def wait_for_more():
        enough = traffic.created + 10
        team.wait(lambda: traffic.created >= enough or traffic.failures, "steps to be created")

    workers = [threading.Thread(target=create) for _ in range(threads)]
    for worker in workers:
        worker.start()
    try:
        wait_for_more()
        yield
        wait_for_more()
    finally:
        stop.set()
        for worker in workers:
            worker.join()
    assert traffic.failures == []


def connect(cluster, roots=None):
    """A TLS connection to the webhook, which verifies the certificate if it is given `roots` in PEM."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if roots:
        tls.load_verify_locations(cadata=roots)
    else:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with cluster.sandbox.connect(cluster.gangway.port) as plain:
        plain.settimeout(PATIENCE)
        return tls.wrap_socket(plain, server_hostname="127.0.0.1")


def served_certificate(cluster, roots=None):
    with connect(cluster, roots=roots) as connection:
        return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True))
