"""The CPU that the whole control plane spends on single steps in their whole life, with Gangway and without."""

from collections import Counter
from collections.abc import Iterator

from lab import Json, LabError, Options, StandInCluster, StandInTeam, Team
from lab.objects import QUEUE, finalizers, holds, labels, phase

from . import samples
from .meter import cpu_seconds, settle
from .row import Row

_STEPS, _WIDTH = 1000, 10
# With Gangway or not. In turns, so that neither the machine's drift nor the objects that pile up favour one side.
_TURNS = (False, True, True, False) * 2
_ALONE = "Kueue alone"
_GANGWAY = "gangway-0"
_COMPONENTS = {
    "apiserver": "The API server's",
    "etcd": "etcd's",
    "kueue": "Kueue's",
    "argo": "Argo's",
    "scheduler": "The scheduler's",
    "controller-manager": "The controller manager's",
}


def measure(scale: float) -> Iterator[Row]:
    turns = _TURNS.count(True)
    runs = max(1, round(_STEPS * scale / _WIDTH / turns))
    spent: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        # The first of each kind of request fills caches and compiles match conditions, which is no step's cost.
        for with_gangway in spent:
            _take_turn(cluster, with_gangway, 1)
        for with_gangway in _TURNS:
            spent[with_gangway].update(_take_turn(cluster, with_gangway, runs))
    ours, alone = spent[True], spent[False]
    what = f"The whole control plane's CPU for {turns * runs * _WIDTH:,} single steps, from creation to the end"
    yield Row(what, ours.total(), "s", _ALONE, alone.total(), at_most=1.15)
    for component, whose in _COMPONENTS.items():
        yield Row(f"{whose} part", ours[component], "s", _ALONE, alone[component])
    yield Row("Gangway's part", ours[_GANGWAY], "s")


def _take_turn(cluster: StandInCluster, with_gangway: bool, runs: int) -> dict[str, float]:
    """The CPU-seconds of each component, from submitting the runs until all is at rest again."""
    # Left running, Gangway would watch the other side's objects, and that side would pay for sending them.
    if with_gangway:
        cluster.gangway.start()
    else:
        cluster.gangway.stop()
    processes = [cluster[each] for each in (*_COMPONENTS, *([_GANGWAY] if with_gangway else []))]
    team = Team(cluster, labels={} if with_gangway else {"gangway.dev/enabled": None})
    team.history.close()
    settle(*processes, share=0.1)
    before = [cpu_seconds(each) for each in processes]
    for number in range(runs):
        team.create(samples.workflow(f"run-{number}", _WIDTH, {QUEUE: "main"}, {"lab/seconds": "1"}))
    team.wait(lambda: _are_over(team, runs), f"{runs} runs to succeed and give their quota back")
    settle(*processes, share=0.1)
    spent = {each.name: cpu_seconds(each) - start for each, start in zip(processes, before, strict=True)}
    if any(("gangway.dev/managed" in labels(pod)) != with_gangway for pod in team.watched("pods")):
        raise LabError(f"Gangway's hook {'missed' if with_gangway else 'saw'} a pod of {team.namespace}")
    return spent


def _are_over(team: StandInTeam, runs: int) -> bool:
    def is_done_with(pod: Json) -> bool:
        return labels(pod).get("workflows.argoproj.io/completed") == "true" and not finalizers(pod)

    return (
        sum(phase(run) == "Succeeded" for run in team.watched("workflows")) == runs
        and sum(map(is_done_with, team.watched("pods"))) == runs * _WIDTH
        and sum(holds(workload, "Finished") for workload in team.watched("workloads")) == runs * _WIDTH
    )
