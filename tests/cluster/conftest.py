"""Fixtures for tests on the real cluster. docs/development.md describes them."""

import contextlib
import hashlib
import os
from pathlib import Path

import pytest

from lab import ApiError, LabError, Options, StandInCluster, Team, report
from lab.api import UNREACHABLE
from lab.real.local import NodeCluster
from lab.real.named import NamedCluster

NAMED = os.environ.get("LAB_KUBECONFIG")


def options_of(item):
    """The module's `cluster` marks, with the test's own laid over them."""
    marks = reversed(list(item.iter_markers("cluster")))
    return Options(**{key: value for mark in marks for key, value in mark.kwargs.items()})


def is_real(item):
    return item.get_closest_marker("real_kubelet") is not None


def new_cluster(options, real):
    if not real:
        return StandInCluster(options)
    return NamedCluster(Path(NAMED), options, os.environ.get("LAB_IMAGE", "")) if NAMED else NodeCluster(options)


class Clusters:
    """A worker's clusters: those with default options stay up, and any other until a different one is wanted."""

    def __init__(self):
        self.running = {}

    def get(self, options, real=False, fresh=False):
        slot = ("real" if real else "stand-in") if options == Options() and not fresh else "own"
        if slot in self.running and (fresh or self.running[slot][0] != (options, real)):
            self.stop(slot)
        if slot not in self.running:
            self.running[slot] = (options, real), new_cluster(options, real).__enter__()
        return self.running[slot][1]

    def stop(self, slot):
        if slot in self.running:
            self.running.pop(slot)[1].__exit__()


@pytest.fixture(scope="session")
def clusters():
    pool = Clusters()
    with contextlib.ExitStack() as stack:
        for slot in ("stand-in", "real", "own"):
            stack.callback(pool.stop, slot)
        yield pool


def pytest_runtest_setup(item):
    if NAMED and is_real(item) and (item.get_closest_marker("lab_node") or options_of(item) != Options()):
        pytest.skip("it needs the lab's own node, and LAB_KUBECONFIG names another cluster")


@pytest.fixture
def cluster(request, clusters):
    """Afterwards, what the test stopped is started again. A crash or a sanitizer's report fails the test."""
    disposable = request.node.get_closest_marker("disposable") is not None
    running = request.node.cluster = clusters.get(options_of(request.node), is_real(request.node), fresh=disposable)
    yield running
    try:
        running.check()
        running.check_gangway()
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
    """Tests that ask for the same special cluster go to one worker, so that it is started once.

    So do all on a real kubelet: a machine has the memory for one such node, and a named cluster has one Gangway.
    """
    for item in items:
        options = options_of(item)
        if item.get_closest_marker("lab_node"):
            item.add_marker(pytest.mark.real_kubelet)
        if is_real(item):
            item.add_marker(pytest.mark.xdist_group("real"))
        elif options != Options() and not item.get_closest_marker("disposable"):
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
        result.sections += running.gangway.logs().items()
        result.sections.append(("logs", f"kept in {running.folder}"))
    return result
