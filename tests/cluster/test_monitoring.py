"""Prometheus scrapes Gangway, and answers the chart's dashboard and alerts from that."""

import json
import re
from urllib.parse import quote

import pytest
import yaml

from lab import ROOT
from lab.chart import render
from lab.manual import snippets
from lab.objects import QUEUE, running
from lab.sandbox import Process
from lab.tools import program

# Tekton has port 9090.
PORT, GANGWAY_METRICS = 9190, "127.0.0.1:8600"


@pytest.fixture
def query(cluster, tmp_path):
    job = {"job_name": "gangway", "scrape_interval": "500ms", "static_configs": [{"targets": [GANGWAY_METRICS]}]}
    (tmp_path / "prometheus.yaml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
    flags = [f"--config.file={tmp_path}/prometheus.yaml", f"--storage.tsdb.path={tmp_path}/data"]
    command = [program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{PORT}"]
    server = Process(cluster.sandbox, "prometheus", command, lambda: cluster.sandbox.get(PORT, "/-/ready"))

    def ask(expression):
        answer = cluster.sandbox.get(PORT, f"/api/v1/query?query={quote(expression)}")
        assert answer, f"Prometheus refused {expression}"
        return [float(each["value"][1]) for each in json.loads(answer)["data"]["result"]]

    try:
        server.start()
        yield ask
    finally:
        server.kill()


def test_every_query_has_an_answer(team, query):
    rendered = render({"alerts": {"enabled": True}, "dashboard": {"enabled": True}})
    [dashboard] = [json.loads(text) for each in rendered if (text := each.get("data", {}).get("gangway.json"))]
    [rules] = [each["spec"] for each in rendered if each["kind"] == "PrometheusRule"]
    team.queue("main", {"cpu": 5})
    team.wait(lambda: query("gangway_leader == 1"), "the first scrape")

    example = (ROOT / "examples/gang.yaml").read_text()
    held = example.replace("      metadata:\n", '      metadata:\n        annotations: {lab/hold: "true"}\n')
    for _ in range(3):
        team.submit(held, labels={QUEUE: "main"})
    first = team.wait_pods(5, running)
    team.wait(lambda: query('gangway_gated_pods{queue="main", reason="Quota"} >= 10'), "two gangs to wait")
    team.finish(first)

    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$__rate_interval", "10m")
            team.wait(lambda asked=expression: any(value >= 0 for value in query(asked)), f"a number for {expression}")
    [hours] = [each.text.replace("nvidia.com/gpu", "cpu") for each in snippets() if each.language == "promql"]
    team.wait(lambda: query(hours), "an answer to the manual's query")
    for rule in rules["groups"][0]["rules"]:
        for metric in re.findall(r"gangway_\w+", rule["expr"]):
            assert query(metric), f"{rule['alert']} uses {metric}, which is not exported"
