"""`gangway ui` in a real browser."""

import re
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from flows import call, gang, pod, steps, template, workflow
from lab.objects import manifest, name, running
from lab.page import chromium, served
from pipelines import PRIORITY, wait_said

# One worker has the browser.
pytestmark = pytest.mark.xdist_group("page")

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running_browser:
        yield running_browser


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, or asks for anything from elsewhere."""
    opened = browser.new_page()
    faults = []
    opened.on("pageerror", faults.append)
    opened.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield opened
    opened.close()
    assert faults == []


@pytest.fixture
def ui(cluster, team):
    with served(cluster.expose(), "-n", team.namespace) as serving:
        yield serving


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def test_the_page_follows_a_gang_that_waits_starts_is_preempted_and_ends(team, ui, page):
    team.queue("main", {"cpu": 2}, preemption=True)
    team.submit(workflow(pod("work", hold=True)), "first")
    blocker = team.wait_pods(1, running)
    page.goto(ui.url)
    page.evaluate("window.neverReloaded = true")
    expect(row(page, "first")).to_contain_text("1 cpu")
    run = team.submit(gang(2, hold=True, on_eviction="retry"), "train")
    expect(row(page, "train")).to_contain_text("needs 2 cpu; queue main has 1 free")

    page.get_by_role("link", name="train").click()
    member = row(page, "work(0)")
    expect(member).to_contain_text("Waiting")
    team.finish(blocker)
    expect(member).to_contain_text("Running")

    urgent = team.submit(workflow(pod("work", hold=True)), labels={PRIORITY: team.priority("high", 100)})
    states = member.locator('[data-label="State"]')
    expect(states).to_have_text(["Stopped", "Waiting"])
    expect(member.first.get_by_role("link")).to_have_text(name(urgent))
    team.finish(team.wait_pods(1, running, urgent))
    team.finish(team.wait_pods(2, running, run))
    expect(states).to_have_text(["Stopped", "Succeeded"])
    expect(member.locator('[data-label="Attempt"]')).to_have_text(["1", "2"])
    expect(page.get_by_role("region", name="Receipt").locator('[data-label="Requeues"]')).to_have_text("2")

    page.get_by_role("link", name="Usage").click()
    expect(row(page, "main").locator('[data-label="Runs"]')).to_have_text("3")
    expect(page.get_by_role("img", name=re.compile(r"^\d{4}-.* cpu hours"))).not_to_have_count(0)
    assert page.evaluate("window.neverReloaded")

    # A page that did not see it happen still has the attempt that was preempted.
    page.goto(f"{ui.url}#/runs/{team.namespace}/Workflow/train")
    page.reload()
    expect(states).to_have_text(["Stopped", "Succeeded"])
    expect(member.first).to_contain_text(f"run {name(urgent)}")


def test_a_runs_page_has_its_outcome_and_the_true_state_of_each_step(team, ui, page):
    def visit(title):
        page.goto(f"{ui.url}#/runs/{team.namespace}/Workflow/{title}")
        return page.get_by_role("main")

    team.submit(workflow(steps("main", call("work", withItems=["north"])), pod("work", exit=3)), "broken")
    team.submit(workflow(pod("work", fields={"nodeSelector": {"pool": "none"}})), "unplaced")
    team.submit(workflow(steps("main", call("approve")), template("approve", {"suspend": {}})), "unapproved")
    team.queue("shut", stopPolicy="Hold")
    old = team.submit(workflow(pod("work"), queue="shut", concurrency_key="deploy", on_conflict="cancel"), "old")
    wait_said(team, old, "stopped")
    team.submit(workflow(pod("work"), concurrency_key="deploy", on_conflict="cancel"), "new")

    expect(visit("broken").locator('[data-label="Exit code"]')).to_have_text("3")
    expect(page.locator('[data-label="Step"]')).to_contain_text("north")
    expect(visit("unplaced").locator('[data-label="Cause"]')).to_contain_text("nodes are available")
    expect(page.locator('[data-label="State"]')).to_have_text("Waiting")
    expect(visit("unapproved")).to_contain_text("suspend step")
    expect(visit("old").get_by_role("link", name="new")).to_be_visible()
    expect(page.locator('[data-label="State"]')).not_to_contain_text(["Waiting"])
    page.goto(f"{ui.url}#/runs")
    for title, outcome in {"broken": "Failed", "old": "Cancelled", "new": "Succeeded"}.items():
        expect(page.get_by_role("row").filter(has=page.get_by_role("link", name=title))).to_contain_text(outcome)


def test_it_keeps_its_place_and_says_what_it_cannot_show(cluster, make_team, page):
    team = make_team({"cpu": 1}, {"gangway.dev/enabled": None})
    with served(cluster.expose(), "-n", team.namespace) as ui:
        page.set_viewport_size({"width": 900, "height": 300})
        page.goto(f"{ui.url}#/runs/elsewhere/Workflow/train")
        expect(page.get_by_role("main")).to_contain_text("with -A")
        page.goto(f"{ui.url}#/usage?since=7x")
        expect(page.get_by_role("main")).to_contain_text("7x is not a duration")

        team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": "true"}}})
        team.submit(workflow(pod("work", hold=True)), "holder")
        team.wait_pods(1, running)
        team.submit(gang(12, gang=False), "sweep")
        page.goto(f"{ui.url}#/queues?filter=sweep")
        expect(page.get_by_role("link", name="holder")).to_be_visible()
        page.get_by_role("link", name="sweep").click()
        expect(row(page, "work(11)")).to_be_attached()
        assert page.evaluate("scrollY") == 0
        row(page, "work(11)").scroll_into_view_if_needed()
    expect(page.get_by_role("alert")).to_contain_text("The connection to gangway ui is lost")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    shown = page.get_by_role("main").inner_text()
    for _ in range(2):
        page.wait_for_event("requestfailed")
    assert page.get_by_role("main").inner_text() == shown


def test_it_works_by_keyboard_in_a_narrow_window_and_shows_text_as_text(team, ui, page):
    team.submit(workflow(pod("work", hold=True), concurrency_key=MARKUP), "holder")
    team.submit(workflow(pod("work"), concurrency_key=MARKUP), "waiter")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{ui.url}#/runs")
    expect(row(page, "waiter")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.keyboard.press("/")
    page.keyboard.type("waiter")
    expect(page.get_by_role("heading", name="Runs (1)")).to_be_visible()
    shared = page.url
    page.keyboard.press("Tab")
    # The page is drawn again every second, which must not take the focus away.
    with page.expect_response("**/api/runs"):
        pass
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="waiter")).to_be_visible()
    page.goto(shared)
    expect(page.get_by_role("searchbox")).to_have_value("waiter")


def test_it_says_when_there_is_nothing_when_it_may_not_read_and_when_it_is_cut_off(cluster, team, page):
    team.delete(team.get("localqueues", "main"))
    with served(cluster.expose(), "-n", team.namespace) as ui:
        page.goto(ui.url)
        expect(page.get_by_role("main")).to_contain_text("There are no queues here")
        page.goto(f"{ui.url}#/runs/{team.namespace}/Workflow/none")
        expect(page.get_by_role("main")).to_contain_text("There is no such run")
    expect(page.get_by_role("alert")).to_contain_text("The connection to gangway ui is lost")

    team.create(manifest("v1", "ServiceAccount", "nobody"))
    with served(cluster.expose(team.api.token(team.namespace, "nobody")), "-n", team.namespace) as ui:
        page.goto(ui.url)
        expect(page.get_by_role("alert")).to_contain_text("Could not read ClusterQueues, so quota is not shown")


@pytest.mark.slow
@pytest.mark.disposable
@pytest.mark.cluster(controllers=["argo"])
def test_it_says_while_the_cluster_is_out_of_reach(cluster, ui, page):
    page.goto(ui.url)
    expect(page.get_by_role("table")).to_be_visible()
    cluster["apiserver"].kill()
    expect(page.get_by_role("alert")).to_contain_text("The connection to the cluster is lost")
    cluster["apiserver"].start()
    expect(page.get_by_role("alert")).to_be_empty()


def test_it_answers_only_to_its_own_name_and_only_reads(ui):
    def status(path="", **request):
        try:
            with urllib.request.urlopen(urllib.request.Request(ui.url + path, **request)) as answer:
                assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
                return answer.status
        except urllib.error.HTTPError as error:
            return error.code

    assert status("api/queues") == status(headers={"Host": "localhost:1"}) == 200
    assert status("api/queues", headers={"Host": "example.com"}) == 403
    assert status("api/queues", method="POST", data=b"{}") == 405
    assert status("kubeconfig") == 404
