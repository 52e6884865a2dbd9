"""The tutorial, command by command, as its reader would type it."""

import shlex

import pytest

from lab.manual import snippets, type_in, wait_until_it_shows
from lab.sandbox import Process
from lab.tools import gangway_binary

pytestmark = [pytest.mark.lab_node, pytest.mark.slow]

PAGE_PORT = 8420


def test_the_tutorial_works_as_written(cluster):
    def look_at_page(command, shown):
        words = [gangway_binary(), *shlex.split(command)[1:], f"--kubeconfig={cluster.kubeconfig}"]
        server = Process(cluster.sandbox, "ui", words, lambda: cluster.sandbox.get(PAGE_PORT, "/"))
        try:
            server.start()
            assert server.tail() == shown.strip()
        finally:
            server.kill()

    for command, shown in (pair for each in snippets("tutorial.md") for pair in each.commands()):
        if command.startswith("gangway ui"):
            look_at_page(command, shown)
        elif command.startswith("gangway status"):
            wait_until_it_shows(cluster, command, shown)
        else:
            output = type_in(cluster, command)
            assert not shown or output == shown
    assert cluster.api.find("namespaces", "tutorial") is None
