"""Whatever a release offered, today's build offers. core/cache's stored_test.cpp does the same for what it stored."""

import json

import pytest

import situations
from lab import chart


@pytest.fixture(params=sorted(situations.RECORDS.iterdir()), ids=lambda folder: folder.name)
def recorded(request):
    return json.loads((request.param / "interface.json").read_text())


def missing(then, today):
    assert then
    return sorted(set(then) - today)


def test_flags(recorded):
    assert missing(recorded["flags"], situations.flags()) == []


def test_config_keys_and_the_json_of_plan(recorded):
    assert missing(recorded["plan"], situations.plan_output(recorded["config"])) == []


def test_chart_values(recorded):
    assert missing(situations.fields_of(recorded["values"]), situations.chart_values()) == []
    assert chart.render(recorded["values"] | {"config": recorded["config"]})


def test_metrics_and_the_json_of_status_and_doctor(recorded, team):
    situations.waiting(team)
    assert missing(recorded["commands"], situations.cluster_output(team)) == []
    assert missing(recorded["metrics"], situations.metrics(team.cluster)) == []
    situations.see_through(team)
    team.assert_clean()
