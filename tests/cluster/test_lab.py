"""The local cluster itself, with Kueue and the engines but no Gangway: the other tests rely on what is shown here."""

import pytest

from flows import wait_suspend_node
from lab import ApiError
from lab.history import usage
from lab.objects import QUEUE, admitted, annotations, controller, ended, gates, load, phase, running, terminating

pytestmark = pytest.mark.cluster(replicas=0)

CONTAINER = {"image": "busybox", "command": ["true"], "resources": {"requests": {"cpu": "1"}}}


def lab(**settings):
    return {"annotations": {f"lab/{key}": str(value) for key, value in settings.items()}}


def pod(name, queue=None, **settings):
    metadata = {"name": name, "labels": {QUEUE: queue} if queue else {}, **lab(**settings)}
    spec = {"containers": [{"name": "main", **CONTAINER}], "restartPolicy": "Never"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def template(name, **settings):
    return {"name": name, "metadata": lab(**settings), "container": CONTAINER}


def workflow(steps, *templates, **spec):
    main = {"name": "main", "steps": [[step] for step in steps]}
    spec |= {"entrypoint": "main", "templates": [main, *templates]}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": spec}


def step(name, **more):
    return {"name": name, "template": name, **more}


def exit_code(ended_pod):
    return ended_pod["status"]["containerStatuses"][-1]["state"]["terminated"]["exitCode"]


def test_kueue_keeps_pods_within_the_quota_and_the_history_shows_it(team):
    team.queue("main", {"cpu": 2})
    for index in range(3):
        team.create(pod(f"p{index}", "main", hold="true"))
    first = team.wait_pods(2, running)
    assert len(team.pods(where=gates)) == 1
    assert len(team.workloads(admitted)) == 2
    with pytest.raises(AssertionError, match=r"(?s)pod p\d: kueue.x-k8s.io/admission.*ClusterQueue .* cpu is 2"):
        team.wait(lambda: any("cpu is 2" in each for each in team.leaks()), "the usage to be reported")
        team.assert_clean(timeout=0.1)

    team.finish(first)
    team.finish(team.wait_pods(1, running), exit_code=7)

    team.assert_clean()
    assert team.history.peak("pods", running) == 2
    assert team.history.peak("workloads", usage) == 2
    assert [exit_code(each) for each in team.history.order("pods", ended)] == [0, 0, 7]


def test_a_preempted_pod_runs_on_through_its_grace_period(team):
    team.queue("main", {"cpu": 1}, preemption=True)
    low = team.wait_phase(team.create(pod("low", "main", hold="true", grace=600)), "Running")
    urgent = pod("urgent", "main")
    urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = team.priority("high", 100)
    urgent = team.create(urgent)
    assert phase(team.wait_pods(1, terminating)[0]) == "Running"

    team.finish(low, 143)

    team.wait_phase(urgent)
    team.assert_clean()


def test_a_deleted_pod_fails_with_143_before_it_goes(team):
    team.delete(team.wait_phase(team.create(pod("p", hold="true")), "Running"))
    team.wait_pods(0)
    [last] = team.history.objects("pods")
    assert (phase(last), exit_code(last)) == ("Failed", 143)


def test_a_flavor_puts_pods_on_its_nodes(team):
    taint = {"key": "spot", "effect": "NoSchedule"}
    node = team.node("small", {"cpu": 1}, {"pool": "spot"}, [taint])
    team.flavor("spot", nodeLabels={"pool": "spot"}, tolerations=[taint | {"operator": "Exists"}])
    team.queue("main", flavors={"spot": {"cpu": 1}})
    assert team.wait_phase(team.create(pod("p", "main")))["spec"]["nodeName"] == node["metadata"]["name"]


def test_argo_passes_outputs_on_and_workers_wait_for_each_other(team):
    producer = template("list", result='["a", "b", "c"]', outputs='{"n": "3"}')
    producer["outputs"] = {"parameters": [{"name": "n", "valueFrom": {"path": "/n"}}]}
    fan_out = step("work", withParam="{{steps.list.outputs.result}}", when="{{steps.list.outputs.parameters.n}} == 3")
    team.wait_phase(team.submit(workflow([step("list"), fan_out], producer, template("work", needs=3))))
    assert len(team.pods()) == 4
    assert team.history.peak("pods", running) == 3


def test_an_argo_daemon_runs_until_its_steps_are_done(team):
    daemon = template("server") | {"daemon": True}
    team.wait_phase(team.submit(workflow([step("server"), step("client")], daemon, template("client"))))
    team.wait_pods(2, ended)
    assert [exit_code(each) for each in team.history.order("pods", ended)] == [0, 143]


@pytest.mark.parametrize("verb", ["stop", "terminate"])
def test_shutting_a_workflow_down_ends_its_pods(team, verb):
    run = team.submit(workflow([step("work")], template("work", hold="true")))
    team.wait_pods(1, running)
    getattr(team.argo, verb)(run)
    assert verb.title() in team.wait_phase(run, "Failed")["status"]["message"]
    assert exit_code(team.wait_pods(1, ended)[0]) == 143


def test_retry_runs_only_the_failed_step_again_and_resubmit_runs_all(team):
    run = team.submit(
        workflow([step("a"), step("b"), step("c")], template("a"), template("b", exit="3,0"), template("c"))
    )
    team.wait_phase(run, "Failed")
    team.argo.retry(run)
    team.wait_phase(run)
    names = [annotations(each)["workflows.argoproj.io/node-name"][-1] for each in team.history.objects("pods")]
    assert names == ["a", "b", "b", "c"]

    again = team.wait_phase(team.argo.resubmit(run), "Failed")
    assert len(team.pods(again)) == 2


def test_resume_clears_both_kinds_of_suspension(team):
    run = team.submit(workflow([step("gate")], {"name": "gate", "suspend": {}}))
    wait_suspend_node(team, run)
    assert team.argo.suspend(run)["spec"]["suspend"]
    team.argo.resume(run)
    team.wait_phase(run)


def test_a_resource_step_creates_its_job_and_waits_for_it(team):
    job = """
        apiVersion: batch/v1
        kind: Job
        metadata: {generateName: child-, labels: {kueue.x-k8s.io/queue-name: main}}
        spec:
          template:
            metadata: {annotations: {lab/hold: "true"}}
            spec: {restartPolicy: Never, containers: [{name: main, image: busybox, command: ["true"]}]}
    """
    resource = {"action": "create", "manifest": job, "successCondition": "status.succeeded > 0"}
    run = team.submit(workflow([step("launch")], {"name": "launch", "resource": resource}))
    [child] = [each for each in team.wait_pods(2, running) if controller(each)["kind"] == "Job"]
    team.finish(child)
    team.wait_phase(run)
    assert [controller(each)["kind"] for each in team.history.order("pods", ended)] == ["Job", "Workflow"]
    team.assert_clean()


def test_tekton_fans_out_over_a_result_and_retries(team):
    [run] = load("""
        apiVersion: tekton.dev/v1
        kind: PipelineRun
        spec:
          pipelineSpec:
            tasks:
              - name: list
                retries: 1
                taskSpec:
                  metadata: {annotations: {lab/exit: "1,0", lab/outputs: '{"items": ["a", "b"]}'}}
                  results: [{name: items, type: array}]
                  steps: [{name: main, image: busybox, command: ["true"]}]
              - name: work
                matrix: {params: [{name: item, value: "$(tasks.list.results.items[*])"}]}
                taskSpec:
                  metadata: {annotations: {lab/needs: "2"}}
                  params: [{name: item, type: string}]
                  steps: [{name: main, image: busybox, command: ["true"]}]
    """)
    team.wait_phase(team.submit(run))
    assert [exit_code(each) for each in team.history.order("pods", ended)] == [1, 0, 0, 0]


def test_a_service_account_has_only_what_it_is_granted(team):
    own = team.api.as_user(team.api.token(team.namespace, "default"))
    assert own.list("pods", team.namespace) == []
    with pytest.raises(ApiError, match="forbidden"):
        own.list("pods", "default")


@pytest.mark.parametrize("component", ["apiserver", "kueue"])
def test_work_goes_on_after_a_restart(team, component):
    held = team.wait_phase(team.create(pod("before", "main", hold="true")), "Running")
    team.cluster[component].restart()
    team.finish(held)
    team.wait_phase(team.create(pod("after", "main")))
    team.assert_clean()


@pytest.mark.disposable
@pytest.mark.cluster(controllers=[])
def test_an_engine_can_be_installed_later(cluster, make_team):
    assert not cluster.api.serves("workflows")
    cluster.install("argo")
    team = make_team()
    team.wait_phase(team.submit(workflow([step("work")], template("work"))))


@pytest.mark.slow
@pytest.mark.cluster(controllers=["training-operator", "mpi-operator"])
@pytest.mark.parametrize(
    ("api_version", "kind", "field", "roles"),
    [("v1", "TFJob", "tfReplicaSpecs", ["Worker"]), ("v2beta1", "MPIJob", "mpiReplicaSpecs", ["Launcher", "Worker"])],
)
def test_kubeflow_jobs_run_under_their_operators(team, api_version, kind, field, roles):
    def replicas(role):
        held = kind == "MPIJob" and role == "Worker"
        spec = {"containers": [{"name": "tensorflow", **CONTAINER}]}
        return {"replicas": 1, "template": {"metadata": lab(hold=str(held).lower()), "spec": spec}}

    spec = {field: {role: replicas(role) for role in roles}, "runPolicy": {"cleanPodPolicy": "Running"}}
    job = team.submit({"apiVersion": f"kubeflow.org/{api_version}", "kind": kind, "spec": spec}, labels={QUEUE: "main"})
    team.wait_phase(job)
    assert team.history.peak("workloads", usage) == len(roles)
    team.assert_clean()


@pytest.mark.slow
@pytest.mark.cluster(controllers=[], kubernetes="1.35")
def test_kubernetes_1_35_serves_gang_scheduling(team):
    assert team.api.serves("workloads.scheduling.k8s.io")
    team.wait_phase(team.create(pod("p", "main")))
    assert len(team.workloads()) == 1
