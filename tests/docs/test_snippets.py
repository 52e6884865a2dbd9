"""The manual's snippets that need no cluster, and which tests have the others."""

import json
import re
import shlex

import pytest
import yaml

from lab import ROOT
from lab.chart import render
from lab.manual import script, snippets
from lab.objects import load, merged
from lab.tools import gangway_binary, output_of

EXAMPLES = [each for path in sorted(ROOT.glob("examples/*.yaml")) for each in load(path)]
[GANG] = load(ROOT / "examples/gang.yaml")
VALUES = yaml.safe_load((ROOT / "charts/gangway/values.yaml").read_text())
YAML = [each for each in snippets() if each.language == "yaml"]
# The headings of the snippets that are neither YAML nor a picture, by the test that runs them.
RUN_BY = {
    "docs/test_snippets.py": {
        "README.md": ["Gangway", "What it does"],
        "commands.md": ["plan"],
        "disruptions.md": ["Saving a checkpoint"],
    },
    "cluster/test_manual.py": {
        "certificates.md": ["Gangway's own"],
        "commands.md": ["release"],
        "line.md": ["Ordering runs"],
        "teams.md": ["Two teams in a cohort", "Add a team", "Let people use the commands"],
    },
    "cluster/test_manual_output.py": {
        "ci.md": ["Cancel on a new push"],
        "commands.md": ["status", "move"],
        "line.md": ["Where a run stands"],
        "teams.md": ["Try it on a busy namespace first"],
        "usage.md": ["In Argo and Tekton", "A queue", "Receipts", "Usage", "The page"],
    },
    "cluster/test_monitoring.py": {"usage.md": ["Usage"]},
    "cluster/test_circles.py": {"circles.md": ["Circles of waits"]},
    "cluster/test_sdks.py": {"sdks.md": ["Hera", "A foreach as a gang", "A @parallel step", "Kubeflow Pipelines"]},
    "cluster/node/test_release.py": {"operating.md": ["Uninstall"]},
    "packages/test_dist.py": {
        "install.md": [
            "Get a release",
            "The command line",
            "With Helm",
            "With kubectl",
            "Run a first gang",
        ]
    },
}
# One test types all of the tutorial. The other two pages give the commands that run the tests.
NOT_LISTED = {"tutorial.md", "development.md", "resilience.md"}


def holds(whole, part):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return isinstance(whole, list) and all(any(holds(item, each) for item in whole) for each in part)
    return whole == part


def is_within(whole, part):
    inner = whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ()
    return holds(whole, part) or any(is_within(each, part) for each in inner)


def findings(run, *flags):
    [plan] = json.loads(output_of(gangway_binary(), "plan", "-o", "json", "-", *flags, stdin=json.dumps(run)))["runs"]
    return plan["findings"]


@pytest.mark.parametrize("snippet", YAML, ids=lambda each: f"{each.page}: {each.heading}")
def test_yaml_is_chart_values_or_config_or_settings_or_part_of_an_example(snippet, tmp_path):
    given, *others = yaml.safe_load_all(snippet.text)
    assert all(each in EXAMPLES for each in others)
    keys = set(given) if isinstance(given, dict) else {"a list"}
    if keys <= VALUES.keys():
        assert render(given) != render()
    if keys & {"config", "rules"}:
        (tmp_path / "config.yaml").write_text(json.dumps(given.get("config", given)))
        assert findings(GANG, f"--config={tmp_path}/config.yaml") == []
    elif keys == {"metadata"}:
        main, worker = GANG["spec"]["templates"]
        assert findings(merged(GANG, {"spec": {"templates": [main, merged(worker, given)]}})) == []
    elif not keys <= VALUES.keys():
        assert is_within(EXAMPLES, given), "the tests on a cluster run the examples"


def test_no_snippet_lacks_a_test():
    listed = {(page, each) for pages in RUN_BY.values() for page, headings in pages.items() for each in headings}
    texts = [each for each in snippets() if each.language not in ("yaml", "mermaid") and "█" not in each.text]
    assert {(each.page, each.heading) for each in texts if each.page not in NOT_LISTED} == listed


def test_the_checkpoint_script_is_the_examples():
    example = (ROOT / "examples/checkpoint.yaml").read_text()
    assert all(line in example for line in script("disruptions.md", "Saving a checkpoint").splitlines())


def test_plan_prints_what_the_pages_show():
    shown = [pair for each in snippets() for pair in each.commands() if pair[0].startswith("gangway plan")]
    assert shown
    for command, output in shown:
        assert (
            output_of("env", f"--chdir={ROOT}", gangway_binary(), *shlex.split(command)[1:]).strip() == output.strip()
        )


def test_every_target_of_make_exists():
    targets = {target for each in snippets() for target in re.findall(r"\bmake ([a-z][-a-z\d]*)", each.text)}
    assert {"demo", "test"} <= targets <= set(re.findall(r"make (\S+)", output_of("make", "-C", ROOT, "help")))


def test_the_readmes_three_commands_are_the_install_pages():
    [three] = [each.text for each in snippets("README.md") if each.text.startswith("helm")]
    assert (script("install.md", "With Helm") + script("install.md", "Run a first gang")).startswith(three)
