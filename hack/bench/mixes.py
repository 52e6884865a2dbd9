"""The runs that the line is measured with: real traces from the folder that TRACES names, or else a synthetic mix.

That folder has dags/*.json in WfFormat 1.5, and gangs/*.csv with the columns num_gpu and duration.
"""

import csv
import json
import math
import os
import random
import re
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from lab import LabError

LOAD = 0.85
# CPUs and GiB. The traces have no requests, so each template gets one of these by its name.
_SHAPES = ((1, 2), (1, 2), (1, 2), (1, 8), (2, 4), (4, 8))
_URGENT_SHARE, URGENT = 0.05, 1000
TWO_USERS_CPUS = 20
_SYNTHETIC_FAMILIES, _SYNTHETIC_GANGS = 27, 30_000
_GANG_WIDTHS = {1: 900, 2: 10, 4: 45, 8: 35, 16: 8, 32: 2}


@dataclass(frozen=True)
class Task:
    template: str
    seconds: float
    requests: dict[str, int]
    after: list[int] = field(default_factory=list)
    gang: bool = False
    declared: float | None = None


@dataclass(frozen=True)
class Run:
    tasks: list[Task]
    arrival: float = 0
    priority: int = 0
    submitter: str = ""

    def work(self, resource: str = "cpu") -> float:
        return sum(task.seconds * task.requests[resource] for task in self.tasks)


def source() -> str:
    return "real traces" if os.environ.get("TRACES") else "the synthetic mix"


def _trace_files(pattern: str) -> list[Path]:
    folder = os.environ.get("TRACES")
    files = sorted(Path(folder).glob(pattern)) if folder else []
    if folder and not files:
        raise LabError(f"TRACES names {folder}, which has no {pattern}")
    return files


def _step(template: str, seconds: float, after: list[int]) -> Task:
    cpu, memory = _SHAPES[zlib.crc32(template.encode()) % len(_SHAPES)]
    return Task(template, seconds, {"cpu": cpu, "memory": memory}, after)


def _read_workflow(file: Path) -> Run:
    """Runs of one application share their templates, whatever their input was."""
    try:
        workflow = json.loads(file.read_bytes())["workflow"]
        ran = {task["id"]: task for task in workflow["execution"]["tasks"]}
        tasks = workflow["specification"]["tasks"]
        index = {task["id"]: number for number, task in enumerate(tasks)}
        steps = []
        for task in tasks:
            # Pegasus and Makeflow number their tasks, and name the template in the command.
            is_numbered = re.search(r"_ID\d+$", task["name"])
            template = ran[task["id"]]["command"]["program"] if is_numbered else task["name"]
            seconds = float(ran[task["id"]]["runtimeInSeconds"])
            steps.append(
                _step(f"{file.name.split('-')[0]}/{template}", seconds, [index[each] for each in task["parents"]])
            )
    except (KeyError, TypeError, ValueError) as error:
        raise LabError(f"{file} is not a workflow in WfFormat 1.5: {error!r}") from error
    return Run(steps)


def _synthetic_workflow(family: int) -> Run:
    """Stages that are one step or a fan-out, each after all of the one before."""
    chance = random.Random(family)
    tasks: list[Task] = []
    before: list[int] = []
    for stage in range(chance.randint(2, 6)):
        width = 1 if chance.random() < 0.4 else min(200, math.ceil(chance.lognormvariate(math.log(15), 1)))
        usual = chance.lognormvariate(math.log(20), 1.2)
        first = len(tasks)
        tasks += [_step(f"{family}/{stage}", usual * chance.lognormvariate(0, 0.25), before) for _ in range(width)]
        before = list(range(first, len(tasks)))
    return Run(tasks)


def workflows() -> list[Run]:
    files = _trace_files("dags/*.json")
    return list(map(_read_workflow, files) if files else map(_synthetic_workflow, range(_SYNTHETIC_FAMILIES)))


def sped_up(run: Run, speed: float, shortest: float, longest: float = math.inf) -> Run:
    return Run([replace(t, seconds=min(longest, max(shortest, round(t.seconds / speed)))) for t in run.tasks])


def uneven(pool: list[Run], seed: int) -> list[Run]:
    """Ten runs of each, with the same templates, that take from a hundredth of its time to all of it."""
    chance = random.Random(seed)
    factors = [(run, 100 ** -chance.random()) for run in pool for _ in range(10)]
    return [Run([replace(task, seconds=task.seconds * factor) for task in run.tasks]) for run, factor in factors]


def _read_gangs(file: Path) -> list[tuple[int, float]]:
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            return [(int(row["num_gpu"]), float(row["duration"])) for row in csv.DictReader(text)]
    except (KeyError, TypeError, ValueError) as error:
        raise LabError(f"{file} needs numbers in the columns num_gpu and duration: {error!r}") from error


def gangs() -> list[Run]:
    """Each declares its duration rounded up to a power of two, as people overestimate theirs."""
    sizes = [size for file in _trace_files("gangs/*.csv") for size in _read_gangs(file)]
    if not sizes:
        chance = random.Random(0)
        widths = chance.choices(list(_GANG_WIDTHS), list(_GANG_WIDTHS.values()), k=_SYNTHETIC_GANGS)
        sizes = [(width, min(4000, 20 + chance.lognormvariate(math.log(60), 1.5))) for width in widths]
    return [
        Run([Task("job", seconds, {"gpu": width}, gang=width > 1, declared=2 ** math.ceil(math.log2(seconds)))])
        for width, seconds in sizes
        if width and seconds
    ]


def arrivals(pool: list[Run], count: int, resource: str, quota: int, seed: int, urgent: bool) -> list[Run]:
    """Draws runs, which arrive at random at the rate that takes LOAD of the quota. Some are `urgent`, and preempt."""
    chance = random.Random(seed)
    runs = chance.choices(pool, k=count)
    span = sum(run.work(resource) for run in runs) / (LOAD * quota)
    times = sorted(chance.uniform(0, span) for _ in runs)
    return [
        replace(run, arrival=time, priority=URGENT if urgent and chance.random() < _URGENT_SHARE else 0)
        for run, time in zip(runs, times, strict=True)
    ]


def two_users(heavy_runs: int, seed: int) -> list[Run]:
    """One user submits 1,000 steps of about a minute at once. Another submits 20 runs of one step while those last."""
    chance = random.Random(seed)
    sweep = [Task("sweep", 60 * chance.lognormvariate(0, 0.25), {"cpu": 1}) for _ in range(1000)]
    heavy = [Run(sweep[first::heavy_runs], submitter="heavy") for first in range(heavy_runs)]
    times = sorted(chance.uniform(0, 2400) for _ in range(20))
    return heavy + [Run([Task("short", 30, {"cpu": 1})], time, submitter="light") for time in times]
