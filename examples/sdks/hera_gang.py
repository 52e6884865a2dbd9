"""Three workers that start together. The queue is in ../queues.yaml.

python hera_gang.py | kubectl create -f -
"""

from hera.workflows import Resources, Steps, Workflow, script


@script(labels={"gangway.dev/gang": "true"}, resources=Resources(cpu_request=1))
def train(rank: int) -> None:
    print(f"training as rank {rank}")


queue = {"kueue.x-k8s.io/queue-name": "batch"}
with Workflow(generate_name="train-", entrypoint="main", labels=queue) as workflow, Steps(name="main"):
    train(with_items=[0, 1, 2], arguments={"rank": "{{item}}"})

print(workflow.to_yaml())
