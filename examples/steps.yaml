# One label on the run queues every step. Each asks only for what it needs, when it needs it: `prepare` does not wait
# for a GPU.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: steps-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: prepare, template: prepare}
        - - {name: train, template: train}
    - name: prepare
      container:
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1}
    - name: train
      container:
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 2}
          limits: {nvidia.com/gpu: 1}
