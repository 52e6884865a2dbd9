"""Reads the manual's snippets, and runs them as their reader would."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from .cluster import Cluster
from .local import LocalCluster
from .sandbox import PATH, Process
from .tools import ROOT, LabError, gangway_binary

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
_PAGE_PORT = 8420
_FENCE_OR_HEADING = re.compile(r"^```(\w*)\n(.*?)^```|^#+ ([^\n]*)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Snippet:
    page: str
    heading: str
    language: str
    text: str

    def commands(self) -> list[tuple[str, str]]:
        """Of a console snippet: each, with the output that is shown for it."""
        parts = [part.partition("\n") for part in re.split(r"^\$ ", self.text, flags=re.MULTILINE)[1:]]
        return [(command, output) for command, _, output in parts]


def headings(page: Path) -> list[str]:
    return [heading for _, _, heading in _FENCE_OR_HEADING.findall(page.read_text()) if heading]


def snippets(page: str = "") -> list[Snippet]:
    """Of the page with that file name, or of all."""
    found, last_heading = [], ""
    for path in PAGES:
        for language, text, heading in _FENCE_OR_HEADING.findall(path.read_text()):
            last_heading = heading or last_heading
            if text and page in ("", path.name):
                found.append(Snippet(path.name, last_heading, language, text))
    return found


def script(page: str, heading: str) -> str:
    [text] = [each.text for each in snippets(page) if (each.heading, each.language) == (heading, "sh")]
    return text


def type_in(cluster: Cluster, commands: str, folder: Path = ROOT, **env: str) -> str:
    """Returns what they print, and raises if one fails. Programs in `folder` come first on the PATH."""
    path = f"{folder}:{gangway_binary().parent}:{ROOT}/.tools/bin:{PATH}"
    variables = (f"{key}={value}" for key, value in {"PATH": path, **env}.items())
    result = cluster.run("env", f"--chdir={folder}", *variables, "bash", "-eo", "pipefail", "-c", commands)
    if result.returncode:
        raise LabError(f"{commands.strip()} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def shown_for(page: str, start: str) -> tuple[str, str]:
    """The page's one command that starts so, with its output."""
    [pair] = [pair for each in snippets(page) for pair in each.commands() if pair[0].startswith(start)]
    return pair


def greeting_of_page(cluster: LocalCluster, command: str) -> str:
    """Runs `gangway ui` until it serves its page, and returns what it has printed."""
    words = [str(gangway_binary()), *shlex.split(command)[1:], f"--kubeconfig={cluster.kubeconfig}"]
    server = Process(cluster.sandbox, "ui", words, lambda: cluster.sandbox.get(_PAGE_PORT, "/"))
    try:
        server.start()
        return server.tail() + "\n"
    finally:
        server.kill()


def _comparable(output: str) -> list[list[str]]:
    """Without what depends on timing: the times, which run is awaited, and the widths of columns."""
    untimed = re.sub(r"\b(\d+[hms])+\b(?! (cpu|free))|position \d+; its next step starts after .*", "TIME", output)
    return [line.split() for line in untimed.splitlines()]


def wait_until_it_shows(cluster: Cluster, command: str, shown: str) -> None:
    last = ""

    def shows() -> bool:
        nonlocal last
        last = type_in(cluster, command)
        return _comparable(last) == _comparable(shown)

    try:
        cluster.wait(shows, f"{command} to show what the page does")
    except TimeoutError as error:
        error.add_note(f"It shows:\n{last}The page has:\n{shown}")
        raise
