"""Three workers that start together. Upload the file that this writes to Kubeflow Pipelines.

python kfp_gang.py pipeline.yaml
"""

import sys

from kfp import compiler, dsl, kubernetes


@dsl.component(base_image="python:3.13")
def train(rank: int) -> None:
    print(f"training as rank {rank}")


@dsl.pipeline
def training() -> None:
    with dsl.ParallelFor([0, 1, 2]) as rank:
        kubernetes.add_pod_label(train(rank=rank), "gangway.dev/gang", "true")


compiler.Compiler().compile(training, sys.argv[1])
