"""Long replays in simulated time, in hack/simulator, which calls Gangway's own line."""

import json
import statistics
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lab import ROOT, Json
from lab.tools import gangway_binary

from . import mixes, picture
from .mixes import Run
from .row import Row

ORDER, LIMIT = "gangway.dev/order", "gangway.dev/starvation-limit"
_SEEDS = (1, 2, 3, 4, 5)
_RUNS, _QUOTA = 300, {"cpu": 32, "memory": 128}
_MOST_MEAN = {"oldest": None, "fair": 0.6, "shortest": 0.5}
_GANGS, _GPUS, _WIDEST = 5000, 64, 16
# A limit trades the widest gangs' wait against the mean. The targets are for the middle one.
_GANG_LIMITS = ("10m", "20m", "30m")
_PICTURE = ROOT / "docs/orders.svg"


@dataclass(frozen=True)
class _Replay:
    runs: list[Run]
    result: Json

    def mean(self, low: float = 0, high: float = 1) -> float:
        """Of the times to finish, for the runs between those quantiles of work."""
        resource = next(iter(self.runs[0].tasks[0].requests))
        by_size = sorted(zip(self.runs, self.result["took"], strict=True), key=lambda each: each[0].work(resource))
        return statistics.fmean(took for _, took in by_size[round(low * len(by_size)) : round(high * len(by_size))])


def _simulate(runs: list[Run], quota: Mapping[str, int], annotations: Json | None, more: Json) -> _Replay:
    """With no annotations at all there is no line, and every step is enqueued as it is made."""

    def task(each: mixes.Task) -> Json:
        times = {"ms": round(each.seconds * 1000), "declaredMs": each.declared and round(each.declared * 1000)}
        return {"template": each.template, "requests": each.requests, "gang": each.gang, "after": each.after} | times

    jobs = [
        {"arrivalMs": round(run.arrival * 1000), "priority": run.priority, "submitter": run.submitter}
        | {"tasks": [task(each) for each in run.tasks]}
        for run in runs
    ]
    setup = json.dumps({"quota": quota, "annotations": annotations, "runs": jobs} | more)
    program = gangway_binary().with_name("line-simulator")
    return _Replay(runs, json.loads(subprocess.check_output([program], input=setup, text=True)))


def _on_each_seed(
    mix: list[list[Run]], quota: Mapping[str, int], annotations: Json | None, **more: object
) -> list[_Replay]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda runs: _simulate(runs, quota, annotations, more), mix))


def _mean(replays: list[_Replay], low: float = 0, high: float = 1) -> float:
    return statistics.fmean(each.mean(low, high) for each in replays)


def _total(replays: list[_Replay], key: str) -> float:
    return float(sum(each.result[key] for each in replays))


def measure(scale: float) -> Iterator[Row]:
    yield Row(f"Seeds of {mixes.source()}", len(_SEEDS))
    yield from _orders(scale)
    yield from _starvation(scale)
    yield from _submitters()


def _orders(scale: float) -> Iterator[Row]:
    pool = mixes.workflows()
    count = max(30, round(_RUNS * scale))
    mix = [mixes.arrivals(pool, count, "cpu", _QUOTA["cpu"], seed, urgent=True) for seed in _SEEDS]
    step = _on_each_seed(mix, _QUOTA, {})
    yield Row("Steps preempted under `step`, on all seeds", _total(step, "preemptions"))
    alone = _on_each_seed(mix, _QUOTA, None)
    spans = [_total(side, "makespan") / len(side) for side in (step, alone)]
    yield Row("`step`: time until all is done", spans[0], "s", "no line", spans[1], at_most=1.03)
    yield Row("`step`: mean time to finish", _mean(step), "s", "no line", _mean(alone))
    yield _idle("`step`", step)
    groups = {"All runs": (0.0, 1.0), "The smaller half": (0.0, 0.5), "The largest tenth": (0.9, 1.0)}
    bars = {group: {"step": _mean(step, *part)} for group, part in groups.items()}
    for order, most in _MOST_MEAN.items():
        ours = _on_each_seed(mix, _QUOTA, {ORDER: order}, forecasts=True)
        for group, part in groups.items():
            bars[group][order] = _mean(ours, *part)
            what = f"`{order}`, {count} runs: mean time to finish of {group.lower()}"
            yield Row(
                what, bars[group][order], "s", "`step`", bars[group]["step"], at_most=None if part != (0, 1) else most
            )
        slowest = [statistics.fmean(max(each.result["took"]) for each in side) for side in (ours, step)]
        yield Row(f"`{order}`: the slowest run", slowest[0], "s", "`step`", slowest[1])
        spans = [_total(side, "makespan") / len(side) for side in (ours, step)]
        yield Row(f"`{order}`: time until all is done", spans[0], "s", "`step`", spans[1], at_most=1.05)
        yield _idle(f"`{order}`", ours)
        yield from _ranges(f"`{order}`", ours)
    restarted = _on_each_seed(mix, _QUOTA, {ORDER: "fair"}, forecasts=True, restartsEveryMs=3_600_000)
    yield from _ranges("`fair`, in the five minutes after each hourly restart", restarted)
    uneven = [
        mixes.arrivals(mixes.uneven(pool, seed), count, "cpu", _QUOTA["cpu"], seed, urgent=True) for seed in _SEEDS
    ]
    yield from _ranges(
        "`fair`, with runs that differ a hundredfold", _on_each_seed(uneven, _QUOTA, {ORDER: "fair"}, forecasts=True)
    )
    if scale == 1 and mixes.source() == "real traces":
        _PICTURE.write_text(picture.draw("Mean time to finish under each order", bars))


def _idle(what: str, replays: list[_Replay]) -> Row:
    share = 100 * _total(replays, "idleQuota") / _total(replays, "makespan")
    return Row(f"{what}: quota that stands idle while something that fits waits", share, "%", at_most=2)


def _submitters() -> Iterator[Row]:
    def wait_of_light_user(order: str, heavy_runs: int) -> float:
        mix = [mixes.two_users(heavy_runs, seed) for seed in _SEEDS]
        replays = _on_each_seed(mix, {"cpu": mixes.TWO_USERS_CPUS}, {ORDER: order})
        pairs = (pair for each in replays for pair in zip(each.runs, each.result["longestWaits"], strict=True))
        return statistics.fmean(wait for run, wait in pairs if run.submitter == "light")

    fair, step = (wait_of_light_user(order, 200) for order in ("fair", "step"))
    yield Row(
        "`fair`: mean wait of one user's short runs beside another's 200 runs", fair, "s", "`step`", step, at_most=0.25
    )
    split, whole = (wait_of_light_user("fair", count) for count in (50, 1))
    yield Row("`fair`: the same beside a sweep that is split into 50 runs", split, "s", "one run", whole, at_most=1.2)


def _ranges(what: str, replays: list[_Replay]) -> Iterator[Row]:
    """Each wait counts once, with the first range that was published for it."""
    promises = [promise for each in replays for promise in each.result["promises"]]
    kept = sum(earliest <= start <= latest for earliest, start, latest in promises)
    yield Row(f"{what}: starts within their range, of {len(promises):,}", 100 * kept / len(promises), "%", at_least=80)
    width = statistics.median(latest - earliest for earliest, _, latest in promises)
    yield Row(
        f"{what}: median width of a range",
        width,
        "s",
        "the median wait",
        statistics.median(each[1] for each in promises),
    )
    yield Row(
        f"{what}: waits with a position and no range",
        100 - 100 * len(promises) / _total(replays, "waitsWithNotice"),
        "%",
    )


def _starvation(scale: float) -> Iterator[Row]:
    pool = mixes.gangs()
    count = max(1000, round(_GANGS * scale))
    mix = [mixes.arrivals(pool, count, "gpu", _GPUS, seed, urgent=False) for seed in _SEEDS]
    free = _on_each_seed(mix, {"gpu": _GPUS}, {})

    def longest_wait(replay: _Replay) -> float:
        waits = zip(replay.runs, replay.result["longestWaits"], strict=True)
        return float(max((wait for run, wait in waits if run.tasks[0].requests["gpu"] >= _WIDEST), default=0))

    for limit in _GANG_LIMITS:
        is_judged = limit == _GANG_LIMITS[1]
        limited = _on_each_seed(mix, {"gpu": _GPUS}, {LIMIT: limit}, forecasts=is_judged)
        waits = [statistics.fmean(map(longest_wait, side)) for side in (limited, free)]
        spans = [_total(side, "makespan") / len(side) for side in (limited, free)]
        for measured, (ours, theirs), most in (
            (f"longest wait of gangs of {_WIDEST} or more", waits, 0.35),
            ("mean time to finish", [_mean(limited), _mean(free)], 1.25),
            ("time until all is done", spans, 1.05),
        ):
            what = f"A limit of {limit}, {count:,} jobs on {_GPUS} GPUs: {measured}"
            yield Row(what, ours, "s", "no limit", theirs, at_most=most if is_judged else None)
        if is_judged:
            yield from _ranges(f"With a limit of {limit}", limited)
