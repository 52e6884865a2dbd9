# Later steps go ahead of runs that were submitted after this one. The config file must have `allow: [keep-place]`.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: report-
  labels:
    kueue.x-k8s.io/queue-name: batch
    gangway.dev/keep-place: "true"
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: extract, template: work}
        - - {name: transform, template: work}
        - - {name: load, template: work}
    - name: work
      container:
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1}
