"""etcd and Kubernetes' own three programs, with their keys and credentials."""

import base64
import json
import secrets
import ssl
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .api import UNREACHABLE, Api, ApiError
from .options import Options
from .sandbox import Process, Sandbox
from .tools import output_of, program

API_PORT = 6443
SERVICES = "10.96.0.0/16"
_USERS = ("admin", "scheduler", "controller-manager", "kueue", "argo", "tekton", "training-operator", "mpi-operator")
NODE = "node"
_GROUPS = dict.fromkeys(_USERS, "system:masters") | {f"system:node:{NODE}": "system:nodes"}
# Tekton's webhook lets only the ServiceAccounts of its own namespace change some labels.
_GROUPS["tekton"] += ",system:serviceaccounts:tekton-pipelines"
_QUIET_CLIENT = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
# Trades memory for processor time, which is what a test machine lacks.
FEWER_COLLECTIONS = {"GOGC": "300"}


class ControlPlane:
    # What the certificate is for.
    _names: Sequence[str] = ("IP:127.0.0.1",)
    _apiserver_flags: Sequence[str] = (
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--authorization-mode=RBAC",
        # No node controller runs to take the not-ready taint off again.
        "--disable-admission-plugins=TaintNodesByCondition",
    )
    _controller_manager_flags: Sequence[str] = (
        "--controllers=garbagecollector,namespace,serviceaccount,job,podgc,statefulset,resourcequota",
    )

    def __init__(self, sandbox: Sandbox, options: Options) -> None:
        self.sandbox, self.options, self.folder = sandbox, options, sandbox.folder
        # One self-signed certificate serves the API server and every controller's webhooks.
        self.certs = self.folder / "certs"
        self._make_keys()
        self._tokens = {user: secrets.token_hex(16) for user in _GROUPS}
        (self.folder / "tokens.csv").write_text(
            "".join(f'{token},{user},{user},"{_GROUPS[user]}"\n' for user, token in self._tokens.items())
        )
        self.ca_bundle = base64.b64encode((self.certs / "tls.crt").read_bytes()).decode()
        tls = ssl.create_default_context(cafile=self.certs / "tls.crt")
        self.api = Api(lambda: sandbox.connect(API_PORT), tls, self._tokens["admin"])

    def kubeconfig(
        self, user: str, token: str | None = None, port: int = API_PORT, file: str = "", namespace: str = "default"
    ) -> Path:
        """Writes one. Without a token, the user is one of the cluster's own."""
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": self.ca_bundle}
        path = self.folder / (file or f"{user}.kubeconfig")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": user, "user": {"token": token or self._tokens[user]}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user, "namespace": namespace}}],
            "current-context": "lab",
        }
        path.write_text(json.dumps(config, indent=2))
        return path

    def process(
        self,
        name: str,
        command: Sequence[str | Path],
        ready: Callable[[], object] = lambda: True,
        env: Mapping[str, str] = FEWER_COLLECTIONS,
    ) -> Process:
        """A component, with the flags and environment that the options add to it."""
        command = [*command, *self.options.args.get(name, ())]
        return Process(self.sandbox, name, command, ready, {**env, **self.options.env.get(name, {})})

    def etcd(self) -> Process:
        flags = ["--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn"]
        flags += ["--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379"]
        flags += ["--listen-peer-urls=http://127.0.0.1:2380"]
        return self.process("etcd", [program("etcd"), *flags], lambda: self.sandbox.get(2379, "/health"))

    def apiserver(self) -> Process:
        command: list[str | Path] = [
            program("kube-apiserver", self.options.kubernetes),
            "--etcd-servers=http://127.0.0.1:2379",
            *self._apiserver_flags,
            f"--secure-port={API_PORT}",
            f"--service-cluster-ip-range={SERVICES}",
            "--tls-cert-file=certs/tls.crt",
            "--tls-private-key-file=certs/tls.key",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=certs/accounts.key",
            "--service-account-signing-key-file=certs/accounts.key",
            # Open watches would otherwise hold up a restart for a minute.
            "--shutdown-watch-termination-grace-period=1s",
            "--shutdown-send-retry-after",
            "--profiling=false",
        ]
        if self.options.kubernetes:
            command += ["--feature-gates=GenericWorkload=true", "--runtime-config=scheduling.k8s.io/v1alpha1=true"]
        return self.process("apiserver", command, self._is_serving)

    def scheduler(self) -> Process:
        binary = program("kube-scheduler", self.options.kubernetes)
        gates = ["--feature-gates=GenericWorkload=true,GangScheduling=true"] if self.options.kubernetes else []
        kubeconfig = f"--kubeconfig={self.kubeconfig('scheduler')}"
        return self.process("scheduler", [binary, kubeconfig, *_QUIET_CLIENT, *gates])

    def controller_manager(self) -> Process:
        kubeconfig = f"--kubeconfig={self.kubeconfig('controller-manager')}"
        flags = (kubeconfig, *self._controller_manager_flags, *_QUIET_CLIENT)
        return self.process("controller-manager", [program("kube-controller-manager"), *flags])

    def _is_serving(self) -> bool:
        try:
            return self.api.raw("GET", "/readyz") == b"ok"
        except (ApiError, *UNREACHABLE):
            return False

    def _make_keys(self) -> None:
        self.certs.mkdir()
        for key in ("tls.key", "accounts.key"):
            output_of("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", self.certs / key)
        subject = ("-subj", "/CN=lab", "-addext", f"subjectAltName={','.join(self._names)}", "-days", "30")
        output_of("openssl", "req", "-x509", "-key", self.certs / "tls.key", *subject, "-out", self.certs / "tls.crt")
