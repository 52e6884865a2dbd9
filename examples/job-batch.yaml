# A step that creates a Job. The Job waits in the step's queue; the step itself takes no quota. The workflow's service
# account must be allowed to create and watch Jobs. The queue is in queues.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: crunch-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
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
