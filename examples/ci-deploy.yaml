# Builds run side by side, and deploys to one environment one at a time. A run that gets to its deploy after a newer
# run has is ended, so an old commit never deploys over a new one.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: release-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  arguments:
    parameters:
      - {name: environment, value: production}
      - {name: build-seconds, value: "1"}
  templates:
    - name: main
      steps:
        - - {name: build, template: build}
        - - {name: deploy, template: deploy}
    - name: build
      container:
        image: busybox
        command: [sleep, "{{workflow.parameters.build-seconds}}"]
        resources:
          requests: {cpu: 1}
    - name: deploy
      metadata:
        annotations:
          gangway.dev/concurrency-key: "deploy {{workflow.parameters.environment}}"
          gangway.dev/on-conflict: replace
      container:
        image: busybox
        command: [sleep, "1"]
        resources:
          requests: {cpu: 1}
