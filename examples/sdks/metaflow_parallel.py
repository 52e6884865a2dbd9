"""A step on three nodes, which Metaflow runs as a JobSet. The JobSet waits in the namespace's queue.

python metaflow_parallel.py argo-workflows create
python metaflow_parallel.py argo-workflows trigger
"""

from metaflow import FlowSpec, current, kubernetes, parallel, step


class NodesFlow(FlowSpec):
    @step
    def start(self) -> None:
        self.next(self.train, num_parallel=3)

    @kubernetes(cpu=2, gpu=1)
    @parallel
    @step
    def train(self) -> None:
        print(f"training as node {current.parallel.node_index} of {current.parallel.num_nodes}")
        self.next(self.join)

    @step
    def join(self, inputs: object) -> None:
        self.next(self.end)

    @step
    def end(self) -> None:
        pass


if __name__ == "__main__":
    NodesFlow()
