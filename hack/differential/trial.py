"""Runs cases on a cluster, many side by side, and gathers what the judge needs."""

import itertools
import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from lab import ApiError, Json, StandInCluster, StandInTeam, Team, furnishings, report
from lab.history import Change
from lab.objects import annotations, condition, ended, labels, name, nodes, phase, uid, version
from lab.tools import release_of

from .case import DEFAULT_PRIORITY, MODES, Case, Mode
from .draw import draw
from .furnish import Furnished, furnish
from .judge import Attempt, Verdict, judge
from .manifests import manifest_of

# A run spends most of its time waiting for its engine, so this many keep two cores busy.
_AT_ONCE = 12


@dataclass
class Trial:
    case: Case
    attempts: dict[Mode, Attempt]
    verdict: Verdict
    # For a case with findings: its namespace as each stuck run left it, and at the end.
    evidence: list[str] = field(default_factory=list)


def try_seeds(
    cluster: StandInCluster, seeds: Iterable[int], tell: Callable[[Trial], None] = lambda _: None
) -> list[Trial]:
    """The cluster must be FURNISHED, and have no other tests under way."""
    # This Kueue ignores claims unless a feature gate is set.
    cases = [draw(seed, with_devices=not release_of("kueue").startswith("v0.17.")) for seed in seeds]

    def try_and_tell(case: Case) -> Trial:
        trial = _try(cluster, case)
        tell(trial)
        return trial

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        trials = list(pool.map(try_and_tell, [case for case in cases if not case.namespace.default_priority]))
        # A default priority holds for the whole cluster, so the cases that have one go together.
        owner = Team(cluster)
        try:
            furnishings.pod_priority(owner, "default", DEFAULT_PRIORITY, default=True)
            trials += pool.map(try_and_tell, [case for case in cases if case.namespace.default_priority])
        finally:
            owner.close()
    return sorted(trials, key=lambda trial: trial.case.seed)


def _try(cluster: StandInCluster, case: Case) -> Trial:
    team = Team(cluster)
    try:
        furnished = furnish(team, case)
        evidence: list[str] = []
        attempts = {mode: _attempt(team, case, mode, furnished, evidence) for mode in MODES}
        changes = team.history.changes()
        for mode, attempt in attempts.items():
            attempt.changes = _changes_of(mode, changes)
            attempt.causes += _failures(attempt.changes)
        verdict = judge(case, furnished, attempts)
        if verdict.findings:
            evidence.append(report.describe(cluster, team.namespace))
            with (cluster.folder / f"seed-{case.seed}.jsonl").open("w") as file:
                file.writelines(json.dumps(vars(each)) + "\n" for each in changes)
        # Python stalls the injector's webhook if it must look for garbage in the gigabytes of all seeds' histories.
        for attempt in attempts.values():
            attempt.changes = ()
        return Trial(case, attempts, verdict, evidence)
    except Exception as error:
        error.add_note(f"with seed {case.seed}")
        raise
    finally:
        team.close()


def _attempt(team: StandInTeam, case: Case, mode: Mode, furnished: Furnished, evidence: list[str]) -> Attempt:
    manifest = manifest_of(case, mode, team.scoped, furnished)
    attempt = Attempt(planned=_planned(team, [manifest, *furnished.objects]) if mode == "reserve" else None)
    api = team.api.with_own_warnings()
    try:
        run = api.create(manifest, team.namespace)
    except ApiError as error:
        if "gangway.dev" not in error.message or "denied the request" not in error.message:
            raise
        attempt.ending, attempt.causes = "Denied", [error.message]
        return attempt
    attempt.warnings = api.warnings
    run = _follow(team, run, lambda reason: case.justified_refusal(mode, reason))
    if ended(run):
        attempt.ending = phase(run)
    else:
        attempt.ending, attempt.causes = "Waiting", [_waits_for(run)]
        evidence.append(report.describe(team.cluster, team.namespace))
        team.delete(run)
    try:
        team.assert_clean()
    except AssertionError:
        attempt.leaks = team.leaks()
    return attempt


def _follow(team: StandInTeam, run: Json, is_refusal: Callable[[str], object]) -> Json:
    """The run once it has ended, or is refused by a wait, or has not changed for as long as the lab waits."""
    watch = team.cluster.watch(run["kind"])

    def later() -> Json | None:
        seen = watch.get(uid(run))
        return seen if seen and version(seen) > version(run) else None

    while not ended(run) and not is_refusal(_waits_for(run)):
        try:
            run = team.wait(later, "the run to change")
        except TimeoutError:
            break
    return run


def _waits_for(run: Json) -> str:
    return annotations(run).get("gangway.dev/waiting", "")


def _planned(team: StandInTeam, objects: list[Json]) -> Json:
    """The requests of the reservation that `gangway plan` shows."""
    files = "\n---\n".join(map(json.dumps, objects))
    config = team.cluster.gangway.config_file
    result = team.gangway("plan", "-o", "json", "-n", team.namespace, "--config", config, "-", stdin=files)
    if not result.stdout:
        raise RuntimeError(f"gangway plan failed: {result.stderr}")
    [run] = json.loads(result.stdout)["runs"]
    return next((hold["requests"] for hold in run["holds"] if hold["type"] == "reservation"), {})


def _changes_of(run: str, changes: list[Change]) -> list[Change]:
    """Those of the run, its pods and its TaskRuns, and of the Workloads that any of them has owned, while it exists."""
    marks = ("workflows.argoproj.io/workflow", "tekton.dev/pipelineRun")
    objects = [each.object for each in changes]
    own = {uid(obj) for obj in objects if name(obj) == run or run in map(labels(obj).get, marks)}
    own |= {uid(obj) for obj in objects if any(it["uid"] in own for it in obj["metadata"].get("ownerReferences", []))}
    found = (each for each in changes if uid(each.object) in own)
    # The garbage collector takes the Workloads and pods of a deleted run in no set order.
    return list(itertools.takewhile(lambda each: each.type != "DELETED" or name(each.object) != run, found))


def _failures(changes: list[Change]) -> list[str]:
    """What the engine says of the steps that failed."""
    last = {uid(each.object): each.object for each in changes}.values()
    argo = [node for obj in last if obj["kind"] == "Workflow" for node in nodes(obj).values() if node["type"] == "Pod"]
    said = [node.get("message", "") for node in argo if node["phase"] in ("Failed", "Error")]
    said += [
        condition(obj, "Succeeded")["message"] for obj in last if obj["kind"] == "TaskRun" and phase(obj) == "Failed"
    ]
    return list(dict.fromkeys(said))
