# Five workers that are admitted together or not at all. The queue is in queues.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: train-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: train
            template: worker
            withSequence: {count: "5"}
    - name: worker
      metadata:
        labels:
          gangway.dev/gang: "true" # The size comes from the loop.
      container:
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1, memory: 1Gi}
