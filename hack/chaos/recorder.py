"""Records a team's history for the checker."""

import time

from lab import Json, StandInTeam
from lab.objects import ended

from .checker import Seen, Verdict, check

_KINDS = ("pods", "workloads", "workflows", "pipelineruns", "taskruns")


class Recorder:
    def __init__(self, team: StandInTeam) -> None:
        self._team = team
        self._watches = [team.cluster.watch(kind) for kind in _KINDS]
        self.history: list[Seen] = []
        for watch in self._watches:
            watch.follow(self._note)

    def close(self) -> None:
        for watch in self._watches:
            watch.unfollow(self._note)

    def present(self, *kinds: str) -> list[Json]:
        """The objects of these kinds, or of all, as last seen."""
        found = (obj for kind in kinds or _KINDS for obj in self._team.cluster.watch(kind).objects())
        return [obj for obj in found if obj["metadata"]["namespace"] == self._team.namespace]

    def unfinished(self) -> list[Json]:
        return [run for run in self.present("workflows", "pipelineruns") if not ended(run)]

    def wait_for_runs_to_end(self) -> None:
        """For as long as runs keep ending."""
        self._team.history.changes()
        while left := len(self.unfinished()):
            self._team.wait(lambda: len(self.unfinished()) < left, "a run to end")

    def verdict(self) -> Verdict:
        # This returns once the watches have caught up.
        self._team.history.changes()
        # What a run itself went through in a gap has no bearing on a release.
        gaps = [gap for watch in self._watches[:2] for gap in watch.gaps]
        return check(list(self.history), gaps, self._team.cluster.kubelet.cut_short)

    def _note(self, change: str, obj: Json) -> None:
        if obj["metadata"].get("namespace") == self._team.namespace:
            self.history.append(Seen(change, obj, time.monotonic()))
