"""The checker of concurrency keys sees each fault in a history that has it."""

import json

import pytest

from chaos.checker import Seen
from chaos.key_checker import KEY, KEYED, LIMIT, ON_CONFLICT, check_keys


def findings(story, key="run-1", on_conflict="queue"):
    """`story` has deeds, a second apart, such as "grant a b". Runs a and b are submitted first, and end last."""
    history = []

    def write(kind, title, change="MODIFIED", notes=None, labels=None, **rest):
        metadata = {"name": title, "uid": kind + title, "resourceVersion": str(len(history))}
        metadata |= {"annotations": notes or {}, "labels": labels or {}}
        history.append(Seen(change, {"kind": kind, "metadata": metadata, "spec": {}} | rest, len(history)))

    def run(title, **rest):
        write("Workflow", title, notes={KEY: key, LIMIT: "1", ON_CONFLICT: on_conflict}, **rest)

    def pod(title, phase, gates=()):
        spec = {"schedulingGates": [{"name": each} for each in gates]}
        marks = {"notes": {KEYED: "true"}, "labels": {"workflows.argoproj.io/workflow": title}}
        write("Pod", title, spec=spec, status={"phase": phase}, **marks)

    def lease(*holders, change="MODIFIED"):
        write(
            "Lease",
            "key",
            change,
            {"gangway.dev/holders": json.dumps({"holders": [{"name": each} for each in holders]})},
        )

    deeds = {
        "grant": lease,
        "delete": lambda: lease(change="DELETED"),
        "arrive": lambda title: pod(title, "Pending", ["gate"]),
        "start": lambda title: pod(title, "Running"),
        "end": lambda title: pod(title, "Succeeded"),
        "stop": lambda title: run(title, spec={"shutdown": "Stop"}),
    }
    for title in "ab":
        run(title)
    for deed, *who in map(str.split, story.split(", ")):
        deeds[deed](*who)
    for title in "ab":
        run(title, status={"phase": "Succeeded"})
    return {each.kind for each in check_keys(history).findings}


IN_TURN = "grant a, start a, end a, grant b, start b, end b, delete"
NEWER_FIRST = "grant b, start b, end b, grant a, start a, end a, delete"


@pytest.mark.parametrize(
    ("story", "terms", "expected"),
    [
        (IN_TURN, {}, set()),
        ("grant a, start a, grant b, start b, end a, end b, delete", {}, {"too many holders"}),
        ("grant a b, delete", {}, {"too many holders"}),
        ("start a, end a", {}, {"early start"}),
        (NEWER_FIRST, {}, {"out of turn"}),
        (NEWER_FIRST, {"key": "step-1"}, set()),
        (f"arrive a, arrive b, arrive b, {NEWER_FIRST}", {"key": "step-1"}, {"out of turn"}),
        (NEWER_FIRST, {"key": "step-1", "on_conflict": "replace"}, {"older after newer"}),
        ("stop a", {}, {"wrongly ended"}),
        ("stop a", {"on_conflict": "cancel"}, set()),
        ("grant a", {}, {"leak"}),
        ("arrive a", {}, {"leak"}),
    ],
)
def test_a_history_is_judged(story, terms, expected):
    assert findings(story, **terms) == expected
