"""Renders Gangway's Helm chart."""

import json
import os
from pathlib import Path

from .objects import Json, load
from .tools import ROOT, output_of, program

NAMESPACE = "gangway-system"


def location() -> Path:
    """$GANGWAY_CHART names another copy of the chart, such as a packaged one."""
    return Path(os.environ.get("GANGWAY_CHART") or ROOT / "charts/gangway")


def render(values: Json | None = None, *flags: str, release: str = "gangway", namespace: str = NAMESPACE) -> list[Json]:
    arguments = ("template", release, str(location()), f"--namespace={namespace}", "--values=-", *flags)
    return load(output_of(program("helm"), *arguments, stdin=json.dumps(values or {})))
