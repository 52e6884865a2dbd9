# One run for each branch. A new push stops the run of the last one, and starts once that has cleared up.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: test-
  labels:
    kueue.x-k8s.io/queue-name: batch
  annotations:
    gangway.dev/concurrency-key: test $(params.ref)
    gangway.dev/on-conflict: cancel
spec:
  params:
    - {name: ref, value: refs/heads/main}
    - {name: seconds, value: "3"}
  pipelineSpec:
    params: [{name: ref}, {name: seconds}]
    tasks:
      - name: test
        taskSpec:
          steps:
            - name: main
              image: busybox
              command: [sleep, $(params.seconds)]
              computeResources:
                requests: {cpu: 1}
    finally:
      - name: report
        taskSpec:
          steps:
            - name: main
              image: busybox
              command: [echo, done]
