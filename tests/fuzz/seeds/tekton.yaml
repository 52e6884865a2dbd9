# A PipelineRun under way, with a matrix that a result feeds.
apiVersion: tekton.dev/v1
kind: Task
metadata: {name: work, labels: {gangway.dev/gang: "true"}}
spec:
  params: [{name: a, default: x}, {name: b}]
  steps: [{name: main, image: lab, command: ["true"], computeResources: {requests: {cpu: 1}}}]
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: pr, annotations: {gangway.dev/admit: reserve}}
spec:
  params: [{name: list, value: [p, q]}]
  timeouts: {pipeline: 1h}
  pipelineSpec:
    params: [{name: list, type: array}]
    tasks:
      - {name: make, taskSpec: {steps: [{name: main, image: lab, command: ["true"]}]}}
      - name: work
        taskRef: {name: work}
        runAfter: [make]
        retries: 1
        when: [{input: "$(context.pipelineRun.name)", operator: in, values: [pr]}]
        matrix:
          params: [{name: a, value: "$(params.list[*])"}, {name: b, value: "$(tasks.make.results.items[*])"}]
          include: [{name: more, params: [{name: a, value: r}]}]
    finally: [{name: leave, taskRef: {name: work}}]
status:
  startTime: "2026-01-02T03:04:05Z"
  conditions: [{type: Succeeded, status: Unknown, reason: Running}]
  childReferences: [{kind: TaskRun, name: pr-make, pipelineTaskName: make}]
---
apiVersion: tekton.dev/v1
kind: TaskRun
metadata:
  name: pr-make
  labels: {tekton.dev/pipelineRun: pr, tekton.dev/pipelineRunUID: pr, tekton.dev/pipelineTask: make}
  ownerReferences: [{apiVersion: tekton.dev/v1, kind: PipelineRun, name: pr, uid: pr, controller: true}]
spec: {}
status:
  podName: pr-make-pod
  conditions: [{type: Succeeded, status: "True"}]
  results: [{name: items, type: array, value: ["1", "2"]}]
---
apiVersion: v1
kind: Pod
metadata:
  name: pr-work-0-pod
  labels: {tekton.dev/pipelineRun: pr, tekton.dev/pipelineRunUID: pr, tekton.dev/pipelineTask: work}
  ownerReferences: [{apiVersion: tekton.dev/v1, kind: TaskRun, name: pr-work-0, uid: pr-work-0, controller: true}]
spec:
  containers: [{name: step-main, image: lab, command: ["true"], resources: {requests: {cpu: 1}}}]
status: {phase: Pending}
