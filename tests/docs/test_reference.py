"""The manual says what the code does: every name that one has, the other has too."""

import json
import re

import pytest
import yaml

import image
from lab import ROOT
from lab.manual import PAGES, headings, snippets
from lab.tools import gangway_binary, output_of


def read(path):
    return (ROOT / path).read_text()


def rows(page, heading=""):
    """The cells of the first table after the heading."""
    table = re.search(r"^\|---.*\n((?:\|.*\n)+)", read(page).partition(f"# {heading}")[2], re.MULTILINE)[1]
    return [line.strip("|").split("|") for line in table.splitlines()]


def names(page, heading=""):
    return {name for row in rows(page, heading) for name in re.findall(r"`([^`]+)`", row[0])}


def strings_of(path, array):
    return set(re.findall(r'"(.+?)"', re.search(array + r"\{(.*?)\};", read(path), re.DOTALL)[1]))


def anchors(page):
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings(page)}


def help_of(*command):
    return output_of(gangway_binary(), *command, "--help")


def commands():
    return set(re.findall(r"^  (\w+) ", help_of().partition("Subcommands:")[2], re.MULTILINE))


def flags(text):
    return set(re.findall(r"--[a-z][-a-z]+", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(re.findall(r"\(docs/([-\w]+\.md)", read("README.md"))) == {each.name for each in ROOT.glob("docs/*.md")}


def test_the_files_of_a_release_have_todays_version():
    assert {each for page in PAGES for each in re.findall(r"gangway[-_:](\d+\.\d+\.\d+)", page.read_text())} == {
        image.version()
    }


def test_settings():
    page = "docs/settings.md"
    table = re.findall(r'\{Key::\w+, "(.+?)"', read("core/model/settings/table.cpp"))
    assert names(page, "Inherited by steps") | names(page, "For the run") == set(table)


def test_config_keys():
    schema = json.loads(read("charts/gangway/values.schema.json"))
    assert names("docs/settings.md", "The config file") == schema["properties"]["config"]["properties"].keys()


def test_commands_and_their_flags():
    assert {each.split()[0] for each in names("docs/commands.md")} == commands()
    documented = flags(read("docs/commands.md") + read("docs/usage.md"))
    assert {flag for command in commands() for flag in flags(help_of(command))} == documented


def test_every_command_line_in_a_snippet_has_a_real_command_and_real_flags():
    lines = [
        line for each in snippets() for line in re.findall(r"^(?:\$ )?gangway (\w+)([^|#\n]*)", each.text, re.MULTILINE)
    ]
    assert len(lines) > 20
    for command, rest in lines:
        assert command in commands()
        assert flags(rest) <= flags(help_of(command))


def test_every_setting_that_a_page_names_exists():
    sources = "".join(
        each.read_text() for folder in ("core/model", "certs", "core/engines") for each in (ROOT / folder).rglob("*.*")
    )
    named = {key for page in PAGES for key in re.findall(r"gangway\.dev/[a-zA-Z][-a-z]*[a-z]", page.read_text())}
    assert {key for key in named if f'"{key}' not in sources} == set()


def test_chart_values_and_their_defaults():
    schema = json.loads(read("charts/gangway/values.schema.json"))["properties"]
    values = yaml.safe_load(read("charts/gangway/values.yaml"))
    defaults = {}
    for key in schema.keys() - {"global"}:
        inner = schema[key].get("properties") if key != "config" else None
        defaults |= {f"{key}.{each}": values[key][each] for each in inner} if inner else {key: values[key]}
    assert names("docs/chart-values.md") == defaults.keys()
    for keys, default, _ in rows("docs/chart-values.md"):
        for key in re.findall(r"`([^`]+)`", keys):
            assert not default.strip() or yaml.safe_load(default.strip(" `")) == defaults[key], key


def test_metrics():
    assert names("docs/monitoring.md", "Metrics") == set(re.findall(r'"gangway_(\w+)"', read("server/metrics.cpp")))


def test_alerts():
    assert names("docs/monitoring.md", "Alerts") == set(
        re.findall(r"alert: (\w+)", read("charts/gangway/files/alerts.yaml"))
    )


def test_reasons_of_waits():
    assert names("docs/reasons.md", "Waits") == strings_of("core/waits/wording.cpp", "kReasonNames")


def test_causes_of_disruptions():
    assert names("docs/disruptions.md", "Causes") == set(
        re.findall(r'^    \{"(\w+)", Blame::', read("core/model/run/eviction.cpp"), re.MULTILINE)
    )


def test_reasons_of_events():
    sources = "".join(
        each.read_text() for folder in ("core", "server/controller") for each in (ROOT / folder).rglob("*.*")
    )
    documented = names("docs/reasons.md", "Events")
    assert set(re.findall(r'RecordEvent\{(?:\.reason = )?"(\w+)"', sources)) <= documented
    assert {each for each in documented if f'"{each}"' not in sources} == set()
