# A step that creates a Kubeflow TFJob, which waits in the step's queue. Kueue's integrations must list
# kubeflow.org/tfjob. The queue is in queues.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: train-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: launch
  templates:
    - name: launch
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.replicaStatuses.Worker.succeeded > 0
        failureCondition: status.replicaStatuses.Worker.failed > 0
        manifest: |
          apiVersion: kubeflow.org/v1
          kind: TFJob
          metadata:
            generateName: train-
          spec:
            tfReplicaSpecs:
              Worker:
                replicas: 2
                template:
                  spec:
                    containers:
                      - name: tensorflow
                        image: busybox
                        command: [sleep, "3"]
                        resources:
                          requests: {cpu: 1}
