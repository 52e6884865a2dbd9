"""The chart's alert rules, under promtool. Each fires on its fault, and not on a twin without it."""

import pytest
import yaml

from lab.chart import render
from lab.tools import output_of, program

BUCKET = 'gangway_review_duration_seconds_bucket{{le="{}"}}'.format
EXPIRY = 'gangway_certificate_expiry_timestamp_seconds{certificate="ca"}'
RISING, FLAT = "0+60x40", "0x40"


def requests(code):
    return {'gangway_api_requests_total{code="200"}': RISING, f'gangway_api_requests_total{{code="{code}"}}': RISING}


def reconciles(errors):
    return {"gangway_reconciles_total": RISING, "gangway_reconcile_errors_total": errors}


# The series that provoke each alert, and those that must not. They have a sample a minute.
CASES = [
    ("GangwayNoLeader", {"gangway_leader": FLAT}, {'gangway_leader{pod="a"}': FLAT, "gangway_leader": "1x40"}),
    ("GangwayNoLeader", {"gangway_leader": "1x5 stale"}, {"gangway_leader": "1x38 0 0"}),
    (
        "GangwayReviewsFailing",
        {'gangway_reviews_total{result="error"}': RISING},
        {'gangway_reviews_total{result="denied"}': RISING},
    ),
    (
        "GangwayReviewsSlow",
        {BUCKET(0.1): FLAT, BUCKET(1): RISING, BUCKET("+Inf"): RISING},
        {BUCKET(0.1): RISING, BUCKET(1): RISING, BUCKET("+Inf"): RISING},
    ),
    (
        "GangwayRefusesRequests",
        {"gangway_refused_requests_total": RISING},
        {"gangway_refused_requests_total": "0x35 1x4"},
    ),
    ("GangwayReconcilesFailing", reconciles("0+7x40"), reconciles("0+5x40")),
    ("GangwayApiErrors", requests(403), requests(409)),
    ("GangwayCacheStale", {"gangway_cache_age_seconds": RISING}, {"gangway_cache_age_seconds": "600x40"}),
    ("GangwayCertificateExpiring", {EXPIRY: "80000x40"}, {EXPIRY: "90000x40"}),
    ("GangwayBadConfig", {"gangway_config_errors_total": "0x20 1x19"}, {"gangway_config_errors_total": FLAT}),
    (
        "GangwayRunsBlocked",
        {'gangway_waiting_runs{reason="Blocked"}': "1x40"},
        {'gangway_waiting_runs{reason="Quota"}': "1x40"},
    ),
]


@pytest.fixture(scope="module")
def rules():
    [rule] = [each for each in render({"alerts": {"enabled": True}}) if each["kind"] == "PrometheusRule"]
    return rule["spec"]


def test_every_alert_has_a_case(rules):
    assert {rule["alert"] for group in rules["groups"] for rule in group["rules"]} == {case[0] for case in CASES}


def test_alerts_fire_on_their_faults_alone(rules, tmp_path):
    def trial(alert, series, fires):
        return {
            "name": f"{alert} {'fires' if fires else 'is quiet'}",
            "interval": "1m",
            "input_series": [{"series": key, "values": values} for key, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})',
                    "eval_time": "40m",
                    "exp_samples": [{"labels": "{}", "value": 1}] if fires else [],
                }
            ],
        }

    tests = [each for alert, fault, twin in CASES for each in (trial(alert, fault, True), trial(alert, twin, False))]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    assert "SUCCESS" in output_of(program("promtool"), "test", "rules", tmp_path / "tests.yaml")
