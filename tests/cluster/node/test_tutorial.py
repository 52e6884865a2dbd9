"""The tutorial, command by command, as its reader would type it."""

import pytest

from lab.manual import greeting_of_page, snippets, type_in, wait_until_it_shows

pytestmark = [pytest.mark.lab_node, pytest.mark.slow]


def test_the_tutorial_works_as_written(cluster):
    for command, shown in (pair for each in snippets("tutorial.md") for pair in each.commands()):
        if command.startswith("gangway ui"):
            assert greeting_of_page(cluster, command) == shown
        elif command.startswith("gangway status"):
            wait_until_it_shows(cluster, command, shown)
        else:
            output = type_in(cluster, command)
            assert not shown or output == shown
    assert cluster.api.find("namespaces", "tutorial") is None
