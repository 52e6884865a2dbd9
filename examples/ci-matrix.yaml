# At most three tasks of the matrix run at once. With the run's name in the key, each run has its own three.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: shards-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  pipelineSpec:
    tasks:
      - name: shard
        matrix:
          params:
            - {name: index, value: ["1", "2", "3", "4", "5"]}
        taskSpec:
          metadata:
            annotations:
              gangway.dev/concurrency-key: shards of $(context.pipelineRun.name)
              gangway.dev/concurrency-limit: "3"
          params: [{name: index}]
          steps:
            - name: main
              image: busybox
              command: [sleep, "3"]
              computeResources:
                requests: {cpu: 1}
