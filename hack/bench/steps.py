"""The CPU that the whole control plane spends on single steps in their whole life, with Gangway and without."""

from collections import Counter
from collections.abc import Iterator

from lab import LabError, Options, StandInCluster
from lab.objects import QUEUE

from . import samples
from .row import Row
from .sides import ALONE, GANGWAY, cost_of, new_side

_STEPS, _WIDTH = 1000, 10
# With Gangway or not. In turns, so that neither the machine's drift nor the objects that pile up favour one side.
_TURNS = (False, True, True, False) * 2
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
    yield Row(what, ours.total(), "s", ALONE, alone.total(), at_most=1.1)
    for component, whose in _COMPONENTS.items():
        yield Row(f"{whose} part", ours[component], "s", ALONE, alone[component])
    yield Row("Gangway's part", ours[GANGWAY], "s")


def _take_turn(cluster: StandInCluster, with_gangway: bool, runs: int) -> Counter[str]:
    made = [samples.workflow(f"run-{each}", _WIDTH, {QUEUE: "main"}, {"lab/seconds": "1"}) for each in range(runs)]
    cost = cost_of(new_side(cluster, with_gangway), made, until_at_rest=True)
    if cost.workloads != runs * _WIDTH:
        raise LabError(f"{runs * _WIDTH} steps that all fit had {cost.workloads} Workloads")
    return cost.cpu
