"""What was written for kube-queue, koord-queue or tekton-kueue goes to Kueue as it is."""

from lab.history import usage
from lab.objects import admitted, annotations, labels
from pipelines import pipeline_run, started, task, wait_said


def test_a_job_held_for_kube_queue_is_handed_to_kueue(team):
    team.queue("main", {"cpu": 0})
    job = team.create("""
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: old
          annotations: {scheduling.x-k8s.io/suspend: "true"}
        spec:
          suspend: true
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: busybox, command: ["true"], resources: {requests: {cpu: 1}}}]
    """)
    assert "scheduling.x-k8s.io/suspend" not in annotations(job)
    assert labels(job)["gangway.dev/run"] == "", "without it, a kind that Kueue does not handle gets no warning"
    [workload] = team.wait(team.workloads, "the job to queue")
    assert workload["spec"]["queueName"] == "main"
    assert team.pods() == []
    team.queue("main", {"cpu": 1})
    team.wait_phase(job)
    team.assert_clean()


def test_a_workflow_written_for_koord_queue_reserves_its_min_resources(team):
    team.queue("main", {"cpu": 2})
    run = team.submit("""
        apiVersion: argoproj.io/v1alpha1
        kind: Workflow
        metadata:
          annotations:
            koord-queue/min-resources: |
              cpu: 3
              memory: 1Gi
        spec:
          suspend: true
          entrypoint: work
          templates:
            - {name: koord-queue-suspend, suspend: {}}
            - name: work
              container: {image: busybox, command: ["true"], resources: {requests: {cpu: 1}}}
    """)
    wait_said(team, run, "3 cpu")
    assert team.pods() == []
    team.queue("main", {"cpu": 3})
    team.wait_phase(run)
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [3]
    team.assert_clean()


def test_tekton_kueues_requests_become_a_slot_and_a_reservation(team):
    team.queue("main", {"linux-arm64": 0})
    requests = {"kueue.konflux-ci.dev/requests-cpu": "2", "kueue.konflux-ci.dev/requests-linux-arm64": "1"}
    run = team.submit(pipeline_run(task("work")), annotations=requests)
    wait_said(team, run, "linux-arm64")
    assert not started(team.get(run))
    team.queue("main", {"linux-arm64": 1})
    team.wait_phase(run)
    held = [(usage(each, "linux-arm64"), usage(each)) for each in team.history.order("workloads", admitted)]
    assert held == [(1, 0), (0, 2)]
    team.assert_clean()
