# A Workflow under way, with one of each thing that decides a gang's size.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata: {name: shared}
spec:
  templates:
    - name: level
      inputs: {parameters: [{name: "n"}]}
      steps:
        - - name: leaf
            withSequence: {start: "1", end: "{{inputs.parameters.n}}"}
            inline: {metadata: {labels: {gangway.dev/gang: layer}}, container: {image: lab, command: ["true"]}}
        - - name: again
            template: level
            when: "{{inputs.parameters.n}} > 2"
            arguments: {parameters: [{name: "n", value: "{{=asInt(inputs.parameters.n) - 1}}"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: wf, creationTimestamp: "2026-01-02T03:04:05Z"}
spec:
  entrypoint: main
  onExit: make
  parallelism: 10
  activeDeadlineSeconds: 600
  arguments: {parameters: [{name: "n", value: "3"}]}
  templates:
    - name: main
      dag:
        tasks:
          - {name: make, template: make, hooks: {exit: {template: make}}}
          - {name: work, template: work, depends: make.Succeeded, withParam: "{{tasks.make.outputs.result}}"}
          - {name: wait, template: wait, dependencies: [work], continueOn: {failed: true}}
          - name: deep
            templateRef: {name: shared, template: level}
            arguments: {parameters: [{name: "n", value: "{{workflow.parameters.n}}"}]}
    - name: make
      metadata: {annotations: {gangway.dev/slots: "{example.com/db: 1}"}}
      script: {image: lab, command: [sh], source: echo}
    - name: wait
      metadata: {annotations: {gangway.dev/requests: "{cpu: 2}"}}
      suspend: {}
    - name: work
      metadata: {annotations: {gangway.dev/gang: "true", gangway.dev/on-eviction: retry, gangway.dev/start-timeout: 20s}}
      retryStrategy: {limit: 2, expression: "true"}
      timeout: 5m
      container: {image: lab, command: ["true"], resources: {requests: {cpu: 1}}}
status:
  phase: Running
  startedAt: "2026-01-02T03:04:05Z"
  nodes:
    wf: {id: wf, name: wf, type: DAG, phase: Running, children: [a]}
    a: {id: a, name: wf.make, type: Pod, phase: Succeeded, outputs: {result: '["x", "y.z"]'}, children: [b]}
    b: {id: b, name: wf.work, type: TaskGroup, phase: Running, children: [c, d]}
    c: {id: c, name: "wf.work(0:x)", type: Retry, phase: Running, children: [e]}
    d: {id: d, name: "wf.work(1:y.z)", type: Retry, phase: Running, children: [f]}
    e: {id: e, name: "wf.work(0:x)(0)", type: Pod, phase: Pending, startedAt: "2026-01-02T03:04:06Z"}
    f: {id: f, name: "wf.work(1:y.z)(0)", type: Pod, phase: Failed, message: pod deleted}
---
apiVersion: v1
kind: Pod
metadata:
  name: wf-work-e
  labels: {gangway.dev/managed: "true", kueue.x-k8s.io/managed: "true", kueue.x-k8s.io/pod-group-name: group}
  annotations:
    workflows.argoproj.io/node-id: e
    workflows.argoproj.io/node-name: wf.work(0:x)(0)
    kueue.x-k8s.io/pod-group-total-count: "1"
  finalizers: [kueue.x-k8s.io/managed]
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: wf, uid: wf, controller: true}]
spec:
  schedulingGates: [{name: gangway.dev/admission}]
  containers: [{name: main, image: lab, command: ["true"], resources: {requests: {cpu: 1}}}]
status:
  phase: Pending
  conditions: [{type: TerminationTarget, status: "True", reason: WorkloadEvictedDueToPreempted, message: Preempted}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: group, ownerReferences: [{apiVersion: v1, kind: Pod, name: wf-work-e, uid: wf-work-e}]}
spec:
  queueName: main
  podSets: [{name: main, count: 1, template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}]
status:
  admission: {clusterQueue: main, podSetAssignments: [{name: main, count: 1, flavors: {cpu: default}}]}
  conditions: [{type: Admitted, status: "True", lastTransitionTime: "2026-01-02T03:04:07Z"}]
