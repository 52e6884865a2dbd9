# Four PyTorch workers as a Tekton matrix. The queue is in queues.yaml.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: pytorch-
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  pipelineSpec:
    tasks:
      - name: train
        matrix:
          params: [{name: shard, value: [a, b, c, d]}]
        taskSpec:
          metadata:
            labels:
              gangway.dev/gang: "true"
              gangway.dev/rendezvous: torch
          params: [{name: shard, type: string}]
          steps:
            - name: main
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
              computeResources:
                requests: {cpu: 2, memory: 2Gi}
