# Two trials, each a gang of two that fits a line to points of its own. Each rank sees half of them, so the weights come
# out right only if every all-reduce was among the trial's own members.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: trials-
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
        - - name: trial
            template: trial
            withItems: [0, 1]
            arguments: {parameters: [{name: trial, value: "{{item}}"}]}
    - name: trial
      inputs: {parameters: [{name: trial}]}
      steps:
        - - name: worker
            template: worker
            withSequence: {count: "2"}
            arguments: {parameters: [{name: trial, value: "{{inputs.parameters.trial}}"}]}
    - name: worker
      inputs: {parameters: [{name: trial}]}
      metadata:
        labels:
          gangway.dev/gang: "true"
          gangway.dev/rendezvous: torch
      script:
        image: pytorch/pytorch
        command: [python, -u]
        source: |
          import os, time
          import torch
          import torch.distributed as dist

          dist.init_process_group("gloo")
          trial, rank = {{inputs.parameters.trial}}, dist.get_rank()
          points = torch.rand(32, 3, generator=torch.Generator().manual_seed(10 * trial + rank))
          targets = points @ torch.tensor([1.0, 2.0, 3.0]) * (trial + 1)
          file = f"/checkpoints/{trial}"
          begin, weights = torch.load(file) if os.path.exists(file) else (0, torch.zeros(3))
          print(f"from epoch {begin}")
          for epoch in range(begin, 40):
              gradient = points.T @ (points @ weights - targets) / len(points)
              dist.all_reduce(gradient)
              weights -= 0.1 * gradient
              if rank == 0:
                  torch.save((epoch + 1, weights), file + ".new")
                  os.replace(file + ".new", file)
              dist.barrier()
              print(f"saved epoch {epoch}")
              time.sleep(1)
          print(f"trial {trial}, rank {rank}: weights {weights.tolist()}")
        volumeMounts:
          - {name: checkpoints, mountPath: /checkpoints}
        resources:
          requests: {cpu: 1}
