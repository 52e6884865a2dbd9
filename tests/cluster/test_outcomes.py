"""How a run has ended, in `gangway status`."""

import json

import pytest

from disruptions import savers
from lab.objects import name


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_status_has_the_outcome_and_can_exit_with_it(team, engine):
    good, bad = (team.submit(savers(engine, 1, hold=False, exit=code)) for code in (0, 3))
    for run, outcome, status in ((good, "Succeeded", 0), (bad, "Failed", 1)):
        watched = team.gangway("status", name(run), "--watch", "--exit-status")
        assert (watched.returncode, outcome in watched.stdout) == (status, True)
    [data] = json.loads(team.gangway("status", name(bad), "-o", "json").stdout)["runs"]
    assert (data["state"], data["outcome"]) == ("Ended", "Failed")
    assert [each["exitCode"] for each in data["failedSteps"]] == [3]
