# Distributed training in the style of PyTorch. Each worker learns its rank and the world size from Gangway's
# annotations, and finds rank 0 through a headless Service, which the workflow's service account may create.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pytorch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pytorch
rules:
  - {apiGroups: [""], resources: [services], verbs: [create]}
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pytorch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pytorch}
subjects:
  - {kind: ServiceAccount, name: pytorch}
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: pytorch-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  serviceAccountName: pytorch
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
      retryStrategy: {limit: 2}
      podSpecPatch: '{"hostname": "worker-{{inputs.parameters.index}}", "subdomain": "{{workflow.name}}"}'
      container:
        image: pytorch/pytorch
        command: [python, -c]
        args:
          - |
            import torch
            import torch.distributed as dist

            dist.init_process_group("gloo")
            total = torch.tensor(dist.get_rank() + 1)
            dist.all_reduce(total)
            print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the sum is {total.item()}")
            dist.destroy_process_group()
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
