"""Three PyTorch workers that start together and find each other. The queue is in ../queues.yaml.

python hera_gang.py | kubectl create -f -
"""

from hera.workflows import Resources, Steps, Workflow, script

GANG = {"gangway.dev/gang": "true", "gangway.dev/rendezvous": "torch"}


@script(labels=GANG, image="pytorch/pytorch", resources=Resources(cpu_request=1))
def train(shard: int) -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = torch.tensor(shard + 1)
    dist.all_reduce(total)
    print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the sum is {total.item()}")
    dist.destroy_process_group()


queue = {"kueue.x-k8s.io/queue-name": "batch"}
with Workflow(generate_name="train-", entrypoint="main", labels=queue) as workflow, Steps(name="main"):
    train(with_items=[0, 1, 2], arguments={"shard": "{{item}}"})

print(workflow.to_yaml())
