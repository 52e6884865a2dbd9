"""The benchmark's own arithmetic, and the patches by which its fake API server feeds Gangway's writes back."""

import pytest

from bench import mixes
from bench.patches import Conflict, json_patch, strategic_merge
from bench.row import Row
from lab import LabError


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


def test_runs_arrive_at_the_stated_load_and_the_same_for_one_seed():
    pool = mixes.workflows()
    runs = mixes.arrivals(pool, 300, "cpu", 32, seed=1, urgent=True)
    assert sum(run.work() for run in runs) / (32 * runs[-1].arrival) == pytest.approx(mixes.LOAD, rel=0.02)
    assert runs == mixes.arrivals(pool, 300, "cpu", 32, seed=1, urgent=True)
    assert {run.priority for run in runs} == {0, mixes.URGENT}


def test_a_trace_that_a_spreadsheet_saved_reads_as_a_clean_one(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACES", str(tmp_path))
    (tmp_path / "gangs").mkdir()
    (tmp_path / "gangs/a.csv").write_bytes(b"\xef\xbb\xbfnum_gpu,duration\r\n8,100\r\n\r\n")
    [run] = mixes.gangs()
    assert run.tasks == [mixes.Task("job", 100, {"gpu": 8}, gang=True, declared=128)]


def test_a_folder_without_traces_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACES", str(tmp_path))
    with pytest.raises(LabError, match=r"has no dags/\*\.json"):
        mixes.workflows()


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
