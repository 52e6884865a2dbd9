"""Submits seeded bursts of runs on a few concurrency keys, breaks things meanwhile, and has the checker judge."""

import time
from collections import Counter
from collections.abc import Callable
from random import Random

from lab import Json, StandInTeam
from lab.objects import labels, name, phase, running

from . import mix
from .checker import Finding, Seen
from .key_checker import check_keys
from .recorder import Recorder
from .storm import Outcome, crash, leader_of, submit

_AT_ONCE = 20
# How often each strikes in a hundred runs. Each strikes at least once.
_RATES = {"kill the leader": 2, "change the leader": 2, "kill every replica": 1, "delete a run": 8, "delete a pod": 4}


class KeyStorm:
    def __init__(self, team: StandInTeam, seed: int, say: Callable[[str], None] = print) -> None:
        self._team, self._cluster, self._say, self._seed = team, team.cluster, say, seed
        self._victims = Random(seed)
        self.recorder = Recorder(team)
        self._leases = self._cluster.watch("leases")
        self._leases.follow(self._note_lease)

    def close(self) -> None:
        self.recorder.close()
        self._leases.unfollow(self._note_lease)

    def run(self, count: int, keys: int) -> Outcome:
        random = Random(self._seed)
        limits = {f"{random.choice(['run', 'step'])}-{key}": random.choice([1, 1, 2]) for key in range(keys)}
        faults = [fault for fault, rate in _RATES.items() for _ in range(max(1, round(rate * count / 100)))]
        schedule = [(random.randint(2, count), fault) for fault in faults]
        struck: Counter[str] = Counter()
        stall = []
        burst: list[str] = []
        try:
            for number in range(1, count + 1):
                # A burst is on one key, and comes within a second.
                if not burst:
                    burst = [random.choice(list(limits))] * random.randint(1, 5)
                    self._team.wait(lambda: len(self.recorder.unfinished()) < _AT_ONCE, "a run to end")
                key = burst.pop()
                submit(self._team, mix.keyed(f"{key}-{number}", key, limits[key], random))
                for fault in (fault for at, fault in schedule if at == number):
                    self._say(f"after run {number} of {count}: {fault}: {self._strike(fault)}")
                    struck[fault] += 1
            self._settle()
        except TimeoutError as error:
            stall.append(Finding("stuck run", "the cluster", str(error)))
        self._team.history.changes()
        verdict = check_keys(list(self.recorder.history))
        verdict.findings += stall
        return Outcome(verdict, struck, Counter(map(phase, self.recorder.present("workflows", "pipelineruns"))))

    def _is_ours(self, lease: Json) -> bool:
        return labels(lease).get("gangway.dev/key-of") == self._team.namespace

    def _note_lease(self, change: str, lease: Json) -> None:
        if self._is_ours(lease):
            self.recorder.history.append(Seen(change, lease, time.monotonic()))

    def _settle(self) -> None:
        self.recorder.wait_for_runs_to_end()
        self._team.wait(lambda: not any(map(self._is_ours, self._leases.objects())), "the Leases to go")
        self._team.assert_clean()

    def _strike(self, fault: str) -> str:
        gangway = self._cluster.gangway
        if fault == "kill every replica":
            gangway.kill()
            gangway.start()
            return "all"
        if "leader" in fault:
            leader = self._team.wait(lambda: leader_of(self._cluster), "a leader")
            if fault == "kill the leader":
                return crash(leader)
            leader.stop()
            leader.start()
            return leader.name

        def candidates() -> list[Json]:
            return (
                self.recorder.unfinished()
                if fault == "delete a run"
                else list(filter(running, self.recorder.present("pods")))
            )

        [found] = self._team.wait(
            lambda: [candidates()] if candidates() or not self.recorder.unfinished() else None, "a victim"
        )
        if not found:
            return "nothing"
        victim = self._victims.choice(sorted(found, key=name))
        self._team.delete(victim)
        return name(victim)
