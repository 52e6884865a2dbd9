# Runs of this Pipeline stay pending until there is a slot. The ClusterQueue behind "batch" sets how many there are,
# with a quota for gangway.dev/runs.
apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: build
  labels:
    kueue.x-k8s.io/queue-name: batch
    gangway.dev/admit: run
spec:
  tasks:
    - name: compile
      taskSpec:
        steps:
          - name: main
            image: busybox
            command: [sleep, "3"]
            computeResources:
              requests: {cpu: 1}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: build-
spec:
  pipelineRef: {name: build}
