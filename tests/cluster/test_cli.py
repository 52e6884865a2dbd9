"""status, pause, resume and release."""

import json
import signal

import pytest

from lab import ROOT
from lab.objects import (
    QUEUE,
    annotations,
    ended,
    gates,
    holds,
    labels,
    load,
    manifest,
    merged,
    name,
    released,
    running,
    uid,
)
from lab.tools import gangway_binary
from members import member_of
from pipelines import HOLD, pipeline_run, task

NO_QUEUE = {"kueue.x-k8s.io/queue-name": None}
FRAGILE = {"gangway.dev/on-eviction": "fail"}


def workflow(*widths, gang=True):
    """One group of held steps for each width."""
    metadata = {"annotations": {"lab/hold": "true", "gangway.dev/gang": str(gang).lower()}}
    container = {"image": "none", "command": ["true"], "resources": {"requests": {"cpu": "1"}}}
    steps = [
        [{"name": f"part{index}", "template": "worker", "withSequence": {"count": str(width)}}]
        for index, width in enumerate(widths)
    ]
    templates = [{"name": "main", "steps": steps}, {"name": "worker", "metadata": metadata, "container": container}]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "spec": {"entrypoint": "main", "templates": templates},
    }


def succeed(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def wait_status(team, text, *args):
    return team.wait(
        lambda: text in (shown := succeed(team.gangway("status", *args))) and shown, f"status to say {text!r}"
    )


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_status_follows_a_run_from_before_its_engine_sees_it_to_its_end(team, engine):
    assert team.gangway("status").stderr == f"No runs found in namespace {team.namespace}.\n"
    team.cluster[engine].kill()
    run = team.submit(workflow(1) if engine == "argo" else pipeline_run(task("only", HOLD)))
    [shown] = json.loads(succeed(team.gangway("status", "-o", "json")))["runs"]
    assert (shown["state"], [wait["reason"] for wait in shown["waits"]]) == ("Waiting", ["Engine"])
    team.cluster[engine].start()
    team.finish(team.wait_pods(1, running))
    team.wait_phase(run, "Succeeded")
    assert team.gangway("status").stderr == f"No runs are under way in namespace {team.namespace}, and 1 run ended.\n"


def test_a_namespace_that_has_not_opted_in_is_told_how_to(make_team):
    team = make_team(labels={"gangway.dev/enabled": "ture"})
    cure = f"gangway init -n {team.namespace} | kubectl apply -f -"
    assert team.gangway("status").stderr.endswith(f"{cure}\n")
    assert f"fix: {cure}" in team.gangway("doctor", "-n", team.namespace).stdout


def test_a_port_that_is_taken_leads_to_the_flag(team):
    refused = team.gangway("ui", f"--listen=127.0.0.1:{team.cluster.gangway.port}")
    assert refused.stderr.endswith("Address already in use; give another address with --listen\n")


def test_status_says_what_waits_and_why(team):
    team.queue("main", {"cpu": 4})
    member = member_of(team)
    first = team.submit(workflow(3), name="first")
    pods = team.wait_pods(3, running)
    second = team.submit(workflow(2), name="second")
    job = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none", "command": ["true"]}]}
    metadata = {"labels": {"gangway.dev/run": uid(first)}}
    team.create(
        manifest("batch/v1", "Job", "child", metadata=metadata, spec={"suspend": True, "template": {"spec": job}})
    )

    rows = [line.split() for line in wait_status(team, "needs 2 cpu; queue main has 1 free").splitlines()]
    assert [" ".join(row[:7]) for row in rows[1:3]] == ["first Running 3 running", "gang part0 Running 3 of 3 running"]
    assert rows[3][:3] == ["Job", "child", "Waiting"]
    assert " ".join(rows[5][:8]) == "gang part0 Waiting 2 of 2 formed main"
    assert team.namespace in succeed(team.gangway("status", "-A"))
    [run] = json.loads(succeed(team.gangway("status", "workflow/second", "-o", "json")))["runs"]
    assert [(wait["reason"], wait["pods"], wait["requests"]) for wait in run["waits"]] == [("Quota", 2, {"cpu": "2"})]
    assert team.gangway("status", "third").stderr == f'error: run "third" not found in namespace {team.namespace}\n'

    assert "2 of 2 formed" in wait_status(team, "waiting for 2 cpu in queue main", f"--kubeconfig={member}")
    assert "forbidden" in team.gangway("status", "-A", f"--kubeconfig={member}").stderr

    log = team.cluster.folder / f"{team.namespace}-watch.log"
    command = (gangway_binary(), "status", "second", "--watch", f"--kubeconfig={member}")
    watcher = team.cluster.sandbox.spawn(command, {}, log)
    try:
        team.wait(lambda: "2 of 2 formed" in log.read_text(), "the first view")
        team.finish(pods)
        team.wait(lambda: "2 of 2 running" in log.read_text(), "the view to change")
        team.finish(team.pods(second))
        team.wait(lambda: watcher.poll() is not None, "the watch to end with its run")
        assert (watcher.returncode, log.read_text().split()[-3:]) == (0, ["second", "Succeeded", "-"])
    finally:
        watcher.send_signal(signal.SIGKILL)


def test_pause_lets_steps_finish_and_resume_goes_on(team):
    run = team.submit(workflow(1, 1, gang=False), name="run", labels=FRAGILE)
    pods = team.wait_pods(1, running)
    refused = team.gangway("pause", "run", "--now")
    assert refused.returncode == 1 and "--force" in refused.stderr
    assert "gangway.dev/ledger" not in annotations(team.get(run))

    assert "finish first" in succeed(team.gangway("pause", "run"))
    assert "already paused" in succeed(team.gangway("pause", "run"))
    team.wait(lambda: "paused" in annotations(team.get(run)).get("gangway.dev/waiting", ""), "the loop to see it")
    team.finish(pods)
    assert "gangway resume" in wait_status(team, "Paused")
    assert not team.pods(run, running)

    assert "resumed" in succeed(team.gangway("resume", "run"))
    team.finish(team.wait_pods(1, running))
    team.wait_phase(run)
    assert "has ended" in team.gangway("pause", "run").stderr
    team.assert_clean()


def test_pause_now_runs_the_step_again_on_resume(team):
    run = team.submit(workflow(1, gang=False), name="run", labels={"gangway.dev/on-eviction": "retry"})
    [first] = team.wait_pods(1, running)
    succeed(team.gangway("pause", "run", "--now"))
    team.wait(
        lambda: not team.pods(run, running) and all(holds(each, "Finished") for each in team.workloads()), "no quota"
    )
    succeed(team.gangway("resume", "run"))
    [second] = team.wait_pods(1, running)
    assert uid(second) != uid(first)
    team.finish(second)
    team.wait_phase(run)


def is_paused(team, run):
    return '"pause"' in annotations(team.get(run)).get("gangway.dev/ledger", "")


def test_pause_and_resume_many_runs_of_both_engines(make_team):
    team, other = make_team(), make_team()
    sweep = {"sweep": team.namespace}
    fragile = team.submit(workflow(1, gang=False), name="a-fragile", labels=sweep | FRAGILE)
    flow = team.submit(workflow(1, gang=False), name="flow", labels=sweep)
    pipeline = team.submit(pipeline_run(task("work", HOLD)), name="pipeline", labels=sweep)
    unlabelled = team.submit(workflow(1, gang=False), name="unlabelled")
    elsewhere = other.submit(workflow(1, gang=False), name="elsewhere", labels=sweep)
    team.wait_pods(4, running)

    def paused():
        return [name(run) for run in (fragile, flow, pipeline, unlabelled) if is_paused(team, run)]

    bad = team.gangway("pause", "-l", "sweep in (")
    assert (bad.returncode, paused()) == (1, []) and "unable to parse" in bad.stderr

    result = team.gangway("pause", "--now", "-l", f"sweep in (other, {team.namespace})")
    assert (result.returncode, paused()) == (1, ["flow", "pipeline"])
    assert result.stderr.startswith("error: Workflow a-fragile: --now would fail step part0")
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["Workflow", "flow"],
        ["PipelineRun", "pipeline"],
    ]
    team.wait_pods(2, running)

    assert succeed(team.gangway("resume", "--all")) == "Workflow flow resumed\nPipelineRun pipeline resumed\n"
    team.wait_pods(4, running)
    assert "No paused runs found" in team.gangway("resume", "--all").stderr

    assert succeed(team.gangway("pause", "--all")).count("paused") == 4
    assert not is_paused(other, elsewhere)
    assert f"{other.namespace}/elsewhere paused" in succeed(
        team.gangway("pause", "-A", "-l", f"sweep={team.namespace}")
    )
    assert is_paused(other, elsewhere)
    succeed(team.gangway("resume", "-A", "-l", f"sweep={team.namespace}"))
    assert (paused(), is_paused(other, elsewhere)) == (["unlabelled"], False)

    refused = team.gangway("resume", "--all", f"--kubeconfig={member_of(team)}")
    assert (refused.returncode, paused()) == (1, ["unlabelled"])
    assert "some kinds of run are left out" in refused.stderr and "cannot patch" in refused.stderr


def test_release_frees_everything_while_gangway_is_down(make_team):
    team, other = make_team({"cpu": 2, "gangway.dev/runs": 0}), make_team({"cpu": 0})
    runs = [team.submit(workflow(2), name="admitted")]
    team.wait_pods(2, running)
    runs += [team.submit(workflow(2), name="gang"), team.submit(workflow(1, gang=False), name="single")]
    runs += [team.submit(workflow(1, gang=False), name="held", labels={"gangway.dev/admit": "run"})]
    authors = team.submit(merged(workflow(1, gang=False), {"spec": {"suspend": True}}), name="authors")
    other.submit(load(ROOT / "examples/gang.yaml")[0], labels=NO_QUEUE)
    team.wait(lambda: len(team.workloads()) == 3 and len(team.pods(where=gates)) == 3, "everything to wait")
    other.wait_pods(5, gates)
    before = {uid(pod) for pod in team.pods()}
    team.cluster.gangway.stop()

    assert "Would release 5 pods, 3 Workloads and 1 run." in succeed(team.gangway("release", "--dry-run"))
    assert len(team.pods(where=gates)) == 3
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": None}}})
    assert "Released 5 pods" in succeed(team.gangway("release"))

    pods = team.wait_pods(6, running)
    team.assert_clean()
    assert before < {uid(pod) for pod in pods}
    assert not any("gangway.dev/managed" in labels(pod) for pod in pods)
    team.finish(pods)
    for run in runs:
        team.wait_phase(run)
    assert {uid(pod) for pod in team.pods(where=ended)} == {uid(pod) for pod in pods}
    assert team.get(authors)["spec"]["suspend"], name(authors)
    assert len(other.pods(where=gates)) == 5
    assert "Released 0 pods, 0 Workloads and 0 runs." in succeed(team.gangway("release"))


def test_release_lets_the_job_of_a_paused_run_go_on(team):
    team.queue("batch", {"cpu": 0})
    example = load(ROOT / "examples/job-batch.yaml")[-1]
    del example["spec"]["serviceAccountName"]
    template = {"kind": "WorkflowTemplate", "metadata": {"name": "launch", "labels": example["metadata"]["labels"]}}
    team.create(example | template)
    from_template = example | {"metadata": {"name": "run"}, "spec": {"workflowTemplateRef": {"name": "launch"}}}
    team.wait(
        lambda: "gangway.dev/template-settings" in annotations(team.create(from_template, dry_run=True)),
        "the webhook to know the template",
    )
    run = team.create(from_template)
    [workload] = team.wait(team.workloads, "the job to queue")
    succeed(team.gangway("pause", "run", "--now"))
    team.wait(lambda: team.get(workload)["spec"]["active"] is False, "the job to be stopped")
    assert "gangway.dev/template-settings" in annotations(team.get(run))
    team.cluster.gangway.stop()
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": None}}})

    assert f"{name(workload)} reactivated" in succeed(team.gangway("release"))
    assert not [
        key for each in (run, workload) for key in annotations(team.get(each)) if key.startswith("gangway.dev/")
    ]
    team.queue("batch", {"cpu": 2})
    team.wait_phase(run)


@pytest.mark.parametrize("ending", ["failed", "deleted"])
def test_release_does_not_start_the_pods_of_a_run_that_has_ended(make_team, ending):
    team = make_team({"cpu": 0})
    run = team.submit(workflow(2))
    team.wait_pods(2, gates)
    team.wait(team.workloads, "the gang's Workload")
    team.cluster.gangway.stop()
    # Either of these might delete the pods first.
    team.cluster["argo"].kill()
    team.cluster["controller-manager"].kill()
    if ending == "failed":
        team.patch(run, {"status": {"phase": "Failed"}})
    else:
        team.delete(run)

    assert succeed(team.gangway("release")).count("abandoned pod") == 2
    team.assert_clean()
    assert team.history.order("pods", released) == []


def test_queue_shows_quota_holders_and_who_is_next(team):
    team.queue("main", {"cpu": 2}, cohortName=team.scoped("all"))
    team.queue("lender", {"cpu": 2}, cohortName=team.scoped("all"))
    team.submit(workflow(2), name="holder")
    container = {"name": "main", "image": "none", "command": ["true"], "resources": {"requests": {"cpu": "1"}}}
    marks = {"labels": {QUEUE: "main"}, "annotations": {"lab/hold": "true"}}
    team.create(manifest("v1", "Pod", "notebook", metadata=marks, spec={"containers": [container]}))
    team.wait_pods(3, running)
    team.submit(workflow(2), name="early")
    team.submit(workflow(2), name="urgent", labels={"kueue.x-k8s.io/priority-class": team.priority("high", 7)})

    def shown(*args):
        return json.loads(succeed(team.gangway("queue", "main", "-o", "json", *args)))

    def is_settled():
        [queue] = shown()["queues"]
        return [each["priority"] for each in queue["line"]] == [7, 0] and queue["quota"][0]["used"] == "3" and queue

    queue = team.wait(is_settled, "both to wait")
    assert [queue["quota"][0][each] for each in ("resource", "nominal", "borrowed", "free")] == ["cpu", "2", "1", "0"]
    assert [(each["kind"], each["holds"]) for each in queue["holders"]] == [
        ("Workflow", {"cpu": "2"}),
        ("Workload", {"cpu": "1"}),
    ]
    assert [(each["name"], each["position"]) for each in queue["line"]] == [("urgent", 1), ("early", 2)]
    assert "(not Gangway's)" in succeed(team.gangway("queue"))
    assert team.gangway("queue", "none").stderr == 'error: queue "none" not found\n'

    member = f"--kubeconfig={member_of(team)}"

    def waiters():
        return {each["name"] for queue in shown(member)["queues"] for each in queue["line"]}

    team.wait(lambda: waiters() == {"urgent", "early"}, "a member to see both wait")
    assert "Could not read ClusterQueues" in shown(member)["unreadable"][0]


def test_status_sums_up_a_namespace_that_is_only_observed(make_team):
    team = make_team(labels={"gangway.dev/enabled": "observe"})
    team.submit(workflow(3), name="fine")
    team.submit(workflow(3), name="faulty", annotations={"gangway.dev/admit": "always"})
    shown = succeed(team.gangway("status"))
    assert f"Namespace {team.namespace} is only observed. Of its 2 runs:" in shown
    assert "would have had a gang, such as f" in shown
    [observed] = json.loads(succeed(team.gangway("status", "-o", "json")))["observed"]
    assert [each["message"] for each in observed["gangs"]] == ["gang part0 of 3, in queue main"]
    [refusal] = observed["refusals"]
    assert (refusal["example"], refusal["runs"]) == ("faulty", 1)
    assert '"always" is not one of' in refusal["message"]


def test_a_command_shows_the_warnings_of_admission(team):
    run = team.submit(workflow(1), name="run")
    rule = {"apiGroups": ["argoproj.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["workflows"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "a release is under way"}],
    }
    binding = {"policyName": team.namespace, "validationActions": ["Warn"]}
    for kind, spec in (("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)):
        team.create(manifest("admissionregistration.k8s.io/v1", kind, team.namespace, spec=spec))

    def is_in_force():
        team.patch(run, {"metadata": {"labels": {"tried": "true"}}})
        return any("a release is under way" in each for each in team.api.warnings)

    team.wait(is_in_force, "the policy to be in force")
    paused = team.gangway("pause", "run")
    assert paused.returncode == 0 and paused.stderr.count("a release is under way") == 1
