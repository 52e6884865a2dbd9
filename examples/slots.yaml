# At most as many runs at a time as the queue has quota for gangway.dev/runs, and one deploy for each environment.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: release-
  labels:
    kueue.x-k8s.io/queue-name: batch
    gangway.dev/admit: run
spec:
  entrypoint: main
  arguments:
    parameters:
      - {name: environment, value: staging}
  templates:
    - name: main
      steps:
        - - {name: build, template: build}
        - - {name: deploy, template: deploy}
    - name: build
      container: &container
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1}
    - name: deploy
      metadata:
        annotations:
          gangway.dev/slots: "{example.com/deploy-{{workflow.parameters.environment}}: 1}"
      container: *container
