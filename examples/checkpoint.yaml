# Two workers that save their progress on SIGTERM, and go on from there after a preemption or a drain.
# The queue is in queues.yaml. The cluster needs storage that several nodes can mount.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: resumable-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  volumeClaimTemplates:
    - metadata: {name: checkpoints}
      spec:
        accessModes: [ReadWriteMany]
        resources:
          requests: {storage: 1Mi}
  templates:
    - name: main
      steps:
        - - name: train
            template: worker
            withSequence: {count: "2"}
    - name: worker
      metadata:
        labels:
          gangway.dev/gang: "true"
          gangway.dev/on-eviction: retry # A disrupted worker runs again.
          gangway.dev/on-member-failure: stop # The other starts again with it.
          gangway.dev/max-requeues: "10"
      podSpecPatch: '{"terminationGracePeriodSeconds": 60}' # The time that saving may take.
      container:
        image: busybox
        command:
          - sh
          - -c
          - |
            epoch=$(cat /checkpoints/$RANK 2>/dev/null || echo 0)
            trap 'echo $epoch >/checkpoints/$RANK; exit 0' TERM
            echo "working from epoch $epoch, after $REQUEUES requeues"
            while [ $epoch -lt 20 ]; do
              sleep 1
              epoch=$((epoch + 1))
              echo "epoch $epoch"
            done
        env:
          - name: RANK
            valueFrom: {fieldRef: {fieldPath: "metadata.annotations['gangway.dev/rank']"}}
          - name: REQUEUES
            valueFrom: {fieldRef: {fieldPath: "metadata.annotations['gangway.dev/requeues']"}}
        volumeMounts:
          - {name: checkpoints, mountPath: /checkpoints}
        resources:
          requests: {cpu: 1}
