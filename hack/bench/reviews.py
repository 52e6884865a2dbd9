"""The cost of a pod review on the real cluster, beside Kueue's own pod hook and beside nginx answering a constant."""

import random
import statistics
import time
from collections.abc import Iterator

from lab import Json, LabError, Options, StandInCluster, StandInTeam, Team
from lab.controllers import KUEUE_WEBHOOK_PORT
from lab.objects import gates, labels, merged
from lab.sandbox import Process
from lab.tools import program

from . import samples
from .load import Hook
from .meter import cpu_seconds, peak_megabytes, settle
from .row import Row

_RUNS, _CONNECTIONS, _ROUNDS, _SECONDS = 40, 16, 3, 4
_NGINX_PORT = 8700
_NGINX = f"""
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
  access_log off; keepalive_requests 100000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{_NGINX_PORT} ssl;
    ssl_protocols TLSv1.3; ssl_certificate certs/tls.crt; ssl_certificate_key certs/tls.key;
    return 200 '{{"response":{{"allowed":true}}}}';
  }}
}}
"""


def measure(scale: float) -> Iterator[Row]:
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        servers = {"gangway": cluster["gangway-0"], "kueue": cluster["kueue"], "nginx": _nginx(cluster)}
        hooks = _hooks(cluster)
        rates: dict[str, list[float]] = {each: [] for each in servers}
        p99s: dict[str, list[float]] = {each: [] for each in servers}
        for _ in range(max(1, round(_ROUNDS * scale))):
            for key, server in servers.items():
                settle(server)
                before = cpu_seconds(server)
                load = hooks[key].load(lambda: time.sleep(_SECONDS), _CONNECTIONS)
                rates[key].append(load.answered / (cpu_seconds(server) - before))
                p99s[key].append(load.p99_ms)
        rate, p99 = ({key: statistics.median(values) for key, values in each.items()} for each in (rates, p99s))
        memory = {key: peak_megabytes(server) for key, server in servers.items()}
    yield Row("Reviews per CPU-second", rate["gangway"], "", "Kueue", rate["kueue"], at_least=20)
    yield Row("Reviews per CPU-second", rate["gangway"], "", "nginx", rate["nginx"])
    yield Row("p99 latency", p99["gangway"], "ms", "Kueue", p99["kueue"], at_most=1 / 20)
    yield Row("Peak memory", memory["gangway"], "MB", "Kueue", memory["kueue"], at_most=1 / 3)


def _hooks(cluster: StandInCluster) -> dict[str, Hook]:
    """Checks that both hooks do their whole work on each of the pods that they will be sent."""
    gangway = Hook(cluster.sandbox, cluster.gangway.port)
    kueue = Hook(cluster.sandbox, KUEUE_WEBHOOK_PORT, "/mutate--v1-pod")
    nginx = Hook(cluster.sandbox, _NGINX_PORT)
    pods = _pods(Team(cluster))
    cluster.wait(
        lambda: all(samples.GROUP in labels(gangway.admit(pod)) for pod in pods), "Gangway to enqueue each pod"
    )
    # Kueue gets the labels and annotations that make the pod a member, and adds its gate and finalizer itself.
    bare = {"metadata": {"finalizers": None}, "spec": {"schedulingGates": None}}
    members = [merged(gangway.admit(pod), bare) for pod in pods]
    if not all(gates(kueue.admit(pod)) for pod in members):
        raise LabError("Kueue's hook did not gate every pod")
    gangway.prepare(pods)
    kueue.prepare(members)
    nginx.prepare(pods)
    return {"gangway": gangway, "kueue": kueue, "nginx": nginx}


def _pods(team: StandInTeam) -> list[Json]:
    """Members of gangs of many sizes, whose runs are suspended so that Argo makes no pods of its own."""
    chance = random.Random(1)
    pods = []
    for number in range(_RUNS):
        width = chance.randint(2, 16)
        run = samples.workflow(f"train-{number}", width, samples.GANG, cpu=chance.randint(1, 8))
        run = team.create(merged(run, {"spec": {"suspend": True}}))
        pods += [samples.pod(run, index) for index in range(width)]
    chance.shuffle(pods)
    return pods


def _nginx(cluster: StandInCluster) -> Process:
    (cluster.folder / "nginx.conf").write_text(_NGINX)
    command = [str(program("nginx")), "-p", str(cluster.folder), "-c", "nginx.conf", "-e", "stderr"]
    nginx = Process(cluster.sandbox, "nginx", command, lambda: cluster.sandbox.listens(_NGINX_PORT))
    cluster.components["nginx"] = nginx
    nginx.start()
    return nginx
