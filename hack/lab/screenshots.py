"""`make screenshots`: puts a few runs on the local cluster, and saves a picture of each view of the page.

The README's picture goes to docs/page.png. All of them, also dark and narrow, go to build/screenshots.
"""

import shutil

from playwright.sync_api import expect

from .objects import QUEUE, Json, annotations, load, manifest, merged, running
from .options import Options
from .page import chromium, served
from .script import run_script
from .stand_in.cluster import StandInCluster
from .team import Team
from .tools import ROOT

_FOLDER = ROOT / "build/screenshots"
_LOOKS: dict[str, Json] = {
    "light": {"viewport": {"width": 1200, "height": 640}},
    "dark": {"viewport": {"width": 1200, "height": 640}, "color_scheme": "dark"},
    "narrow": {"viewport": {"width": 390, "height": 800}},
}


def _gang(**behaviour: str) -> Json:
    [run] = load(ROOT / "examples/gang.yaml")
    notes = {f"lab/{key}": value for key, value in behaviour.items()} | {"gangway.dev/expected-duration": "20m"}
    worker = next(each for each in run["spec"]["templates"] if "container" in each)
    worker["metadata"]["annotations"] = notes
    return merged(run, {"metadata": {"labels": {QUEUE: "main"}}})


def _fill(team: "Team[StandInCluster]") -> None:
    queue = team.queue("main", {"cpu": 12, "memory": "48Gi"})
    team.patch(
        queue, {"metadata": {"annotations": {"gangway.dev/order": "fair", "gangway.dev/starvation-limit": "1h"}}}
    )
    team.wait_phase(team.submit(_gang(seconds="5"), "warm-up"))
    for title in ("train-small", "train-base"):
        team.submit(_gang(hold="true"), title)
    team.wait_pods(10, running)
    container = {"name": "main", "image": "lab", "command": ["true"], "resources": {"requests": {"cpu": 1}}}
    marks = {"labels": {QUEUE: "main"}, "annotations": {"lab/hold": "true"}}
    team.create(manifest("v1", "Pod", "notebook", metadata=marks, spec={"containers": [container]}))
    for title in ("train-large", "evaluate"):
        last = team.submit(_gang(hold="true"), title)
    team.wait(lambda: "gangway.dev/line" in annotations(team.get(last)), "a position")


def main() -> None:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        team = Team(cluster)
        _fill(team)
        runs = f"runs/{team.namespace}/Workflow"
        views = {
            "queues": "queues",
            "runs": "runs",
            "ended": f"{runs}/warm-up",
            "waiting": f"{runs}/evaluate",
            "usage": "usage",
        }
        with served(cluster.expose(), "-A") as ui, chromium() as browser:
            for look, options in _LOOKS.items():
                for view, path in views.items():
                    page = browser.new_page(**options)
                    page.goto(f"{ui.url}#/{path}")
                    expect(page.locator("table").first).to_be_visible()
                    page.screenshot(path=_FOLDER / f"{view}-{look}.png", full_page=True)
    shutil.copy(_FOLDER / "queues-light.png", ROOT / "docs/page.png")
    print(f"Saved docs/page.png, and the others in {_FOLDER}")


if __name__ == "__main__":
    run_script(main)
