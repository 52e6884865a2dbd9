# A step that creates a Job. The Job waits in the step's queue; the step itself takes no quota. The workflow's service
# account may create Jobs and follow them. The queue is in queues.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: job-launcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: job-launcher
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get]}
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: job-launcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: job-launcher}
subjects:
  - {kind: ServiceAccount, name: job-launcher}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: crunch-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  serviceAccountName: job-launcher
  entrypoint: launch
  templates:
    - name: launch
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.succeeded > 1
        failureCondition: status.failed > 0
        manifest: |
          apiVersion: batch/v1
          kind: Job
          metadata:
            generateName: crunch-
          spec:
            parallelism: 2
            completions: 2
            template:
              spec:
                restartPolicy: Never
                containers:
                  - name: main
                    image: busybox
                    command: [sleep, "3"]
                    resources:
                      requests: {cpu: 1}
