"""Renders Gangway's Helm chart."""

import json
import os

from .objects import Json, load
from .tools import ROOT, output_of, program

NAMESPACE = "gangway-system"


def render(values: Json | None = None, *flags: str, release: str = "gangway", namespace: str = NAMESPACE) -> list[Json]:
    """$GANGWAY_CHART names another copy of the chart, such as a packaged one."""
    chart = os.environ.get("GANGWAY_CHART") or ROOT / "charts/gangway"
    command = (program("helm"), "template", release, chart, f"--namespace={namespace}", "--values=-", *flags)
    return load(output_of(*command, stdin=json.dumps(values or {})))
