# Six test shards that are admitted together or not at all. The queue is in queues.yaml.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: conformance-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  pipelineSpec:
    tasks:
      - name: test
        matrix:
          params:
            - {name: zone, value: [east, north, west]}
            - {name: role, value: [client, server]}
        taskSpec:
          metadata:
            labels:
              gangway.dev/gang: "true" # The size comes from the matrix.
          params: [{name: zone, type: string}, {name: role, type: string}]
          steps:
            - name: main
              image: busybox
              command: [sleep, "3"]
              computeResources:
                requests: {cpu: 1, memory: 1Gi}
