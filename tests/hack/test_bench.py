"""The benchmark's own arithmetic, and the patches by which its fake API server feeds Gangway's writes back."""

import pytest

from bench.outcome import Outcome, integral
from bench.patches import Conflict, json_patch, strategic_merge
from bench.row import Row


@pytest.mark.parametrize(
    ("row", "holds"),
    [
        (Row("rate", 9000, baseline=450, at_least=20), True),
        (Row("rate", 8999, baseline=450, at_least=20), False),
        (Row("time", 5.1, baseline=4, at_most=1.25), False),
        (Row("writes", 0, at_most=0), True),
        (Row("writes", 0.01, at_most=0), False),
        (Row("nothing was measured", 0, baseline=0, at_most=20), False),
    ],
)
def test_a_row_says_whether_its_target_holds(row, holds):
    assert row.holds == holds
    assert str(row).endswith("holds]" if holds else "MISSED]")


def test_quota_counts_as_held_until_the_end_of_the_trial_and_no_longer():
    assert integral([(1, 4), (3, 12)], end=5) == 4 * 2 + 12 * 2
    assert integral([(1, 4), (3, 0), (9, 12)], end=5) == 4 * 2


def test_runs_that_never_finish_count_towards_the_mean():
    both = Outcome([10], [50], useful=30, held=100) + Outcome([30], [], useful=70, held=100)
    assert (both.runs, both.mean_seconds, both.useful_percent) == (3, 30, 50)


def test_a_json_patch_leaves_its_input_alone():
    pod = {"labels": {}, "gates": ["a", "b"]}
    operations = [
        {"op": "add", "path": "/labels/gangway.dev~1managed", "value": "true"},
        {"op": "remove", "path": "/gates/0"},
        {"op": "add", "path": "/gates/-", "value": "c"},
    ]
    assert json_patch(pod, operations) == {"labels": {"gangway.dev/managed": "true"}, "gates": ["b", "c"]}
    assert pod == {"labels": {}, "gates": ["a", "b"]}
    with pytest.raises(Conflict):
        json_patch(pod, [{"op": "test", "path": "/gates/0", "value": "b"}])


def test_a_strategic_merge_touches_only_the_gates_and_finalizers_that_it_names():
    pod = {"metadata": {"finalizers": ["a", "b"]}, "spec": {"schedulingGates": [{"name": "x"}, {"name": "y"}]}}
    patch = {
        "metadata": {"finalizers": ["b", "c"], "$deleteFromPrimitiveList/finalizers": ["a"]},
        "spec": {"schedulingGates": [{"name": "x", "$patch": "delete"}]},
    }
    expected = {"metadata": {"finalizers": ["b", "c"]}, "spec": {"schedulingGates": [{"name": "y"}]}}
    assert strategic_merge(pod, patch) == expected
