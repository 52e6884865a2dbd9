"""A foreach whose tasks start together. Its steps wait in the namespace's queue.

python metaflow_foreach.py argo-workflows create
python metaflow_foreach.py argo-workflows trigger
"""

from metaflow import FlowSpec, kubernetes, step


class ShardFlow(FlowSpec):
    @step
    def start(self) -> None:
        self.shards = ["a", "b", "c"]
        self.next(self.train, foreach="shards")

    @kubernetes(cpu=2, labels={"gangway.dev/gang": "true"})
    @step
    def train(self) -> None:
        print(f"training on shard {self.input}")
        self.next(self.join)

    @step
    def join(self, inputs: object) -> None:
        self.next(self.end)

    @step
    def end(self) -> None:
        pass


if __name__ == "__main__":
    ShardFlow()
