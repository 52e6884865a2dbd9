"""Rolls every replica and rotates the CA, over and over, while pods are being created."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from lab import ApiError, StandInCluster, StandInTeam
from lab.chart import NAMESPACE
from lab.objects import gates, manifest

_THREADS = 4
_OWNER = {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "name": "rollout", "uid": "rollout", "controller": True}
_SPEC = {"containers": [{"name": "main", "image": "lab", "command": ["true"]}]}
_METADATA = {"ownerReferences": [_OWNER], "labels": {"tekton.dev/taskRun": "rollout"}}
_STEP = manifest("v1", "Pod", "rollout", metadata=_METADATA, spec=_SPEC)


@dataclass
class Rollout:
    # Each has a new CA, and a new process for every replica.
    rounds: int = 0
    created: int = 0
    failures: list[str] = field(default_factory=list)


def roll_during_creations(team: StandInTeam, creations: int) -> Rollout:
    """Goes on until that many are done and a round is over. They are dry runs, which call the same hooks."""
    result, lock, stop = Rollout(), threading.Lock(), threading.Event()

    def create() -> None:
        while not stop.is_set():
            failure = _create(team)
            with lock:
                result.created += not failure
                result.failures += [failure] if failure else []

    # Returns once the API server gets answers.
    team.cluster.gangway.start()
    with ThreadPoolExecutor(_THREADS) as pool:
        workers = [pool.submit(create) for _ in range(_THREADS)]
        try:
            while result.created < creations and not result.failures and not any(each.done() for each in workers):
                _roll_and_rotate(team.cluster)
                result.rounds += 1
        finally:
            stop.set()
    for worker in workers:
        worker.result()
    return result


def _create(team: StandInTeam) -> str:
    try:
        pod = team.create(_STEP, dry_run=True)
    except ApiError as error:
        return error.message
    return "" if "gangway.dev/admission" in gates(pod) else "the pod came back without the gate"


def _roll_and_rotate(cluster: StandInCluster) -> None:
    secret = cluster.api.get("secrets", "gangway-ca", NAMESPACE)
    old = base64.b64decode(secret["data"]["ca.crt"])
    cluster.api.patch(secret, {"metadata": {"annotations": {"gangway.dev/rotate-ca": "now"}}})
    for replica in cluster.gangway.replicas:
        replica.restart()

    def is_retired() -> bool:
        hooks = cluster.api.get("mutatingwebhookconfigurations", "0-gangway")["webhooks"]
        return not any(old in base64.b64decode(hook["clientConfig"]["caBundle"]) for hook in hooks)

    cluster.wait(is_retired, "the old CA to leave the bundles")
