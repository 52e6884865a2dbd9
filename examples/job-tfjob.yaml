# A step that creates a Kubeflow TFJob, which waits in the step's queue. Kueue's integrations must list
# kubeflow.org/tfjob. The queue is in queues.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tfjob-launcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tfjob-launcher
rules:
  - {apiGroups: [kubeflow.org], resources: [tfjobs], verbs: [create, get]}
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tfjob-launcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tfjob-launcher}
subjects:
  - {kind: ServiceAccount, name: tfjob-launcher}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: train-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  serviceAccountName: tfjob-launcher
  entrypoint: launch
  templates:
    - name: launch
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.replicaStatuses.Worker.succeeded > 0
        failureCondition: status.replicaStatuses.Worker.failed > 0
        manifest: |
          apiVersion: kubeflow.org/v1
          kind: TFJob
          metadata:
            generateName: train-
          spec:
            tfReplicaSpecs:
              Worker:
                replicas: 2
                template:
                  spec:
                    containers:
                      - name: tensorflow
                        image: busybox
                        command: [sleep, "3"]
                        resources:
                          requests: {cpu: 1}
