# Two workers that save their progress on SIGTERM, and go on from there after a preemption, a drain or `argo retry`.
# The queue is in queues.yaml. The cluster needs storage that several nodes can mount.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: resumable-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  arguments:
    parameters: [{name: epochs, value: "20"}]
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
        - - name: publish
            template: publish
    - name: worker
      metadata:
        labels:
          gangway.dev/gang: "true"
      podSpecPatch: '{"terminationGracePeriodSeconds": 60}' # The time that saving may take.
      container:
        image: busybox
        command:
          - sh
          - -c
          - |
            epoch=$(cat /checkpoints/$RANK 2>/dev/null || echo 0)
            trap 'echo $epoch >/checkpoints/$RANK; exit 143' TERM
            echo "working from epoch $epoch, after $REQUEUES requeues"
            while [ $epoch -lt {{workflow.parameters.epochs}} ]; do
              sleep 1
              epoch=$((epoch + 1))
              echo "epoch $epoch"
            done
            echo $epoch >/checkpoints/$RANK
        env:
          - name: RANK
            valueFrom: {fieldRef: {fieldPath: "metadata.annotations['gangway.dev/rank']"}}
          - name: REQUEUES
            valueFrom: {fieldRef: {fieldPath: "metadata.annotations['gangway.dev/requeues']"}}
        volumeMounts:
          - {name: checkpoints, mountPath: /checkpoints}
        resources:
          requests: {cpu: 1}
    - name: publish
      container:
        image: busybox
        command: [sh, -c, 'echo published after epochs $(cat /checkpoints/0 /checkpoints/1)']
        volumeMounts:
          - {name: checkpoints, mountPath: /checkpoints}
        resources:
          requests: {cpu: 100m}
