"""What Gangway still gets wrong. Each test asserts the right result, and fails the run on the day that it passes."""

import pytest

from flows import gang
from lab.objects import annotations, ended, manifest, name

# How long Gangway is given to do what it does not do yet.
SOON = 15


def known_fault(reason):
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


def happens(team, look):
    """Only this wait may run out. Any other that does is an error, and no expected failure."""
    try:
        return team.wait(look, "the right result", SOON)
    except TimeoutError:
        return None


@pytest.fixture(autouse=True)
def _delete_runs(team):
    yield
    for run in (*team.list("workflows"), *team.list("pipelineruns")):
        team.delete(run)


@known_fault("the ResourceQuota that leaves a gang half made is never named")
def test_a_gang_that_a_resource_quota_cuts_short_says_so(team):
    quota = team.create(manifest("v1", "ResourceQuota", "few-pods", spec={"hard": {"pods": "2"}}))
    team.wait(lambda: team.get(quota).get("status", {}).get("used"), "the quota to be counted")
    run = team.submit(gang(3))
    team.wait_pods(2)

    def names_it():
        current = team.get(run)
        return ended(current) or name(quota) in annotations(current).get("gangway.dev/waiting", "")

    assert happens(team, names_it)
