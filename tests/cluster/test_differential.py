"""A run under a slot or a reservation is charged, placed and ordered as it is step by step, or refused with the cause.

`python -m differential SEED` tries one seed again, and keeps its draw and its history.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from differential import QUICK_SEEDS, REUSE_SEEDS, SLOW_SEEDS, reuse
from differential.trial import try_seeds
from lab.furnishings import FURNISHED


@pytest.mark.cluster(**FURNISHED)
@pytest.mark.parametrize(
    "seeds", [pytest.param(QUICK_SEEDS, id="few"), pytest.param(SLOW_SEEDS, id="many", marks=pytest.mark.slow)]
)
def test_every_mode_treats_a_run_alike(cluster, seeds):
    trials = try_seeds(cluster, seeds)
    for trial in trials:
        if trial.verdict.findings:
            print(trial.case, *trial.evidence, sep="\n\n")
    assert [f"seed {trial.case.seed}: {each}" for trial in trials for each in trial.verdict.findings] == []
    assert [trial.case.seed for trial in trials] == sorted(seeds)


@pytest.mark.slow
def test_sweeps_go_alike_with_seats_and_without(cluster):
    with ThreadPoolExecutor(4) as pool:
        findings = pool.map(lambda seed: reuse.compare(cluster, reuse.draw(seed)), REUSE_SEEDS)
        lines = [f"seed {seed}: {each}" for seed, found in zip(REUSE_SEEDS, findings, strict=True) for each in found]
    assert not lines, "\n".join(lines)
