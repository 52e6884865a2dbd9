"""Fixtures for tests on the real cluster. docs/development.md describes them."""

import hashlib

import pytest

from lab import ApiError, Cluster, LabError, Options, Team, report
from lab.api import UNREACHABLE


def options_of(item):
    """The module's `cluster` marks, with the test's own laid over them."""
    marks = reversed(list(item.iter_markers("cluster")))
    return Options(**{key: value for mark in marks for key, value in mark.kwargs.items()})


class Clusters:
    """A worker's clusters: the one with default options stays up, and any other until a different one is wanted."""

    def __init__(self):
        self.running = {}

    def get(self, options, fresh=False):
        slot = "shared" if options == Options() and not fresh else "own"
        if slot in self.running and (fresh or self.running[slot].options != options):
            self.stop(slot)
        if slot not in self.running:
            self.running[slot] = Cluster(options).__enter__()
        return self.running[slot]

    def stop(self, slot):
        if slot in self.running:
            self.running.pop(slot).__exit__()


@pytest.fixture(scope="session")
def clusters():
    pool = Clusters()
    yield pool
    try:
        pool.stop("own")
    finally:
        pool.stop("shared")


@pytest.fixture
def cluster(request, clusters):
    """Afterwards, what the test stopped is started again. A crash or a sanitizer's report fails the test."""
    disposable = request.node.get_closest_marker("disposable") is not None
    running = request.node.cluster = clusters.get(options_of(request.node), fresh=disposable)
    yield running
    try:
        running.check()
        running.gangway.check_logs()
    finally:
        if disposable:
            clusters.stop("own")
        else:
            running.restore()


@pytest.fixture
def make_team(request, cluster):
    """Takes the arguments of lab.Team."""
    teams = request.node.teams = []

    def make(*args, **kwargs):
        teams.append(Team(cluster, *args, **kwargs))
        return teams[-1]

    yield make
    cluster.check()
    cluster.restore()
    for each in teams:
        each.close()


@pytest.fixture
def team(make_team):
    return make_team()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that ask for the same special cluster go to one worker, so that it is started once."""
    for item in items:
        options = options_of(item)
        if options != Options() and not item.get_closest_marker("disposable"):
            item.add_marker(pytest.mark.xdist_group(hashlib.sha256(repr(options).encode()).hexdigest()[:6]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    result = yield
    running = getattr(item, "cluster", None)
    if result.failed and running:
        running.keep = True
        for each in getattr(item, "teams", []):
            try:
                result.sections.append((f"namespace {each.namespace}", report.describe(running, each.namespace)))
            except (ApiError, LabError, *UNREACHABLE) as error:
                result.sections.append((f"namespace {each.namespace}", f"cannot be read: {error}"))
        result.sections += [(replica.name, replica.tail()) for replica in running.gangway.replicas]
        result.sections.append(("logs", f"kept in {running.folder}"))
    return result
