# Distributed training in the style of PyTorch. Each worker learns its rank and the world size from Gangway's
# annotations, and finds rank 0 through a headless Service.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: pytorch-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
  arguments:
    parameters:
      - {name: workers, value: "4"}
  templates:
    - name: main
      steps:
        - - {name: service, template: service}
        - - name: train
            template: worker
            withSequence: {count: "{{workflow.parameters.workers}}"}
            arguments:
              parameters:
                - {name: index, value: "{{item}}"}
    - name: service
      resource:
        action: create
        setOwnerReference: true
        manifest: |
          apiVersion: v1
          kind: Service
          metadata:
            name: "{{workflow.name}}"
          spec:
            clusterIP: None
            publishNotReadyAddresses: true
            selector:
              workflows.argoproj.io/workflow: "{{workflow.name}}"
    - name: worker
      inputs:
        parameters:
          - name: index
      metadata:
        labels:
          gangway.dev/gang: "true"
          gangway.dev/on-member-failure: stop # The others would wait for it for ever.
      retryStrategy: {limit: 2}
      podSpecPatch: '{"hostname": "worker-{{inputs.parameters.index}}", "subdomain": "{{workflow.name}}"}'
      container:
        image: pytorch/pytorch
        command: [python, -c, "import torch.distributed as d; d.init_process_group('gloo'); d.barrier()"]
        env:
          - {name: MASTER_ADDR, value: "worker-0.{{workflow.name}}"}
          - {name: MASTER_PORT, value: "29500"}
          - name: RANK
            valueFrom:
              fieldRef: {fieldPath: "metadata.annotations['gangway.dev/rank']"}
          - name: WORLD_SIZE
            valueFrom:
              fieldRef: {fieldPath: "metadata.annotations['gangway.dev/size']"}
        resources:
          requests: {cpu: 2, memory: 2Gi}
