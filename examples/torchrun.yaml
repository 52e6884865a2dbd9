# Two pods with two PyTorch processes each, which torchrun starts. The queue is in queues.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: torchrun-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  entrypoint: main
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
          gangway.dev/rendezvous: torch
      script:
        image: pytorch/pytorch
        command: [torchrun, --nproc-per-node=2]
        source: |
          import torch
          import torch.distributed as dist

          dist.init_process_group("gloo")
          total = torch.tensor(dist.get_rank() + 1)
          dist.all_reduce(total)
          print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the sum is {total.item()}")
          dist.destroy_process_group()
        resources:
          requests: {cpu: 2, memory: 2Gi}
