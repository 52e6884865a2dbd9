"""Gangs get the size that Argo gives them, however it comes about."""

import json

import pytest

from flows import (
    SAMPLES,
    by_rank,
    call,
    dag,
    fails,
    gang,
    gated,
    group_sizes,
    messages,
    pod,
    rank,
    semaphore,
    started,
    steps,
    succeeds,
    template,
    wait_event,
    wait_reason,
    workflow,
)
from lab.objects import annotations, dig, running
from lab.tools import release_of

WORK = pod("work", gang=True)
ODD_ITEMS = ["a.b[0]", "x:(1)", "", "", "日本語", {"k": "v)("}]
FROM_RESULT = "{{%s.make.outputs.result}}"


def make(result):
    return pod("make", result=result)


def recursive():
    again = call(
        "again", "level", args={"n": "{{=asInt(inputs.parameters.n) - 1}}"}, when="{{inputs.parameters.n}} > 2"
    )
    level = steps("level", call("work", times="{{inputs.parameters.n}}"), again, inputs=["n"])
    return workflow(steps("main", call("level", args={"n": "3"})), level, WORK)


def from_parameter():
    """As Kubeflow Pipelines has it: one template for every task, with key and value both from parameters."""
    shared = pod("impl", inputs=["key", "value"])
    shared["metadata"]["labels"] = {"{{inputs.parameters.key}}": "{{inputs.parameters.value}}"}
    body = dag(
        "body",
        call("driver", "impl", args={"key": "role", "value": "driver"}),
        call("run", "impl", args={"key": "gangway.dev/gang", "value": "true"}, depends="driver.Succeeded"),
    )
    return workflow(
        dag("main", call("make"), call("body", times=FROM_RESULT % "tasks", depends="make")), body, shared, make("3")
    )


def with_hooks():
    exit_hook = {"exit": {"template": "plain"}}
    return workflow(
        steps("main", call("work", times=2, hooks=exit_hook)),
        steps("leave", call("work", times=3)),
        WORK,
        pod("plain"),
        spec={"onExit": "leave"},
    )


def layered(graph, *calls):
    members = [pod("leader", cpu=2, gang="layer"), pod("worker", gang="layer"), pod("plain")]
    return workflow(graph("main", *calls), *members)


LAYER = [call("leader"), call("worker", times=3), call("plain")]
SIZES = {
    "odd items": (workflow(steps("main", call("work", withItems=ODD_ITEMS)), WORK), [6]),
    "parameter": (
        workflow(
            steps("main", call("work", withParam="{{workflow.parameters.list}}")),
            WORK,
            spec={"arguments": {"parameters": [{"name": "list", "value": "[1, 2, 3]"}]}},
        ),
        [3],
    ),
    "result in steps": (
        workflow(
            steps("main", call("make"), call("work", withParam=FROM_RESULT % "steps")),
            WORK,
            make(json.dumps(ODD_ITEMS)),
        ),
        [6],
    ),
    "expression in a DAG": (
        workflow(
            dag("main", call("make"), call("work", times="{{=asInt(tasks.make.outputs.result) + 1}}", depends="make")),
            WORK,
            make("2"),
        ),
        [3],
    ),
    "outputs of a loop": (
        workflow(steps("main", call("make", times=3), call("work", withParam=FROM_RESULT % "steps")), WORK, make("7")),
        [3],
    ),
    "when": (workflow(steps("main", call("work", times=5, when="{{item}} != 1 && {{item}} != 4")), WORK), [3]),
    "empty list": (
        workflow(
            steps(
                "main", call("make"), [call("work", withParam=FROM_RESULT % "steps"), call("other", "work", times=2)]
            ),
            WORK,
            make("[]"),
        ),
        [2],
    ),
    "nested loops": (
        workflow(
            steps("main", call("inner", withItems=[2, 3], args={"n": "{{item}}"})),
            dag("inner", call("work", times="{{inputs.parameters.n}}"), inputs=["n"]),
            WORK,
        ),
        [2, 3],
    ),
    "recursion": (recursive(), [2, 3]),
    "inline": (
        workflow(dag("main", call("work", times=3, inline={k: v for k, v in WORK.items() if k != "name"}))),
        [3],
    ),
    "hooks and exit handler": (with_hooks(), [2, 3]),
    "label from a parameter": (from_parameter(), [3]),
    "layer of steps": (layered(steps, LAYER), [4]),
    "layer of a DAG": (layered(dag, *LAYER, call("later", "worker", times=2, depends="leader")), [2, 4]),
    "declared": (workflow(steps("main", call("work", times="{{=1 + 2}}")), pod("work", gang=True, gang_size=3)), [3]),
}


@pytest.mark.parametrize("case", SIZES)
def test_size(team, case):
    flow, sizes = SIZES[case]
    succeeds(team, team.submit(flow))
    assert sorted(group_sizes(team)) == sizes
    ranks = sorted(
        (int(annotations(each)["gangway.dev/size"]), rank(each))
        for each in started(team)
        if "gangway.dev/rank" in annotations(each)
    )
    assert ranks == [(size, index) for size in sizes for index in range(size)]


def test_a_loop_above_the_pod(team):
    succeeds(team, team.submit(SAMPLES / "hera-loop-over-steps.yaml"))
    assert group_sizes(team) == [3]


def test_a_referenced_template(team):
    team.create(workflow(steps("fan", call("work", times=3)), WORK, kind="WorkflowTemplate", name="library"))
    succeeds(
        team, team.submit(workflow(steps("main", call("use", templateRef={"name": "library", "template": "fan"}))))
    )
    assert group_sizes(team) == [3]


def test_memoized_members_make_no_pod(team):
    cache = {"memoize": {"key": "k{{inputs.parameters.i}}", "cache": {"configMap": {"name": team.namespace}}}}
    work = pod("work", fields=cache, inputs=["i"], gang=True)
    for size in (2, 5):
        succeeds(team, team.submit(workflow(steps("main", call("work", times=size, args={"i": "{{item}}"})), work)))
    assert group_sizes(team) == [2, 3]


@pytest.mark.cluster(env={"argo": {"MAX_WORKFLOW_SIZE": "4000"}})
class TestCompressedStatus:
    def test_is_read(self, team):
        run = team.submit(
            workflow(
                steps("main", call("make"), call("work", withParam=FROM_RESULT % "steps")),
                WORK,
                make(str(list(range(8)))),
            )
        )
        succeeds(team, run)
        assert dig(team.get(run), "status", "compressedNodes")
        assert group_sizes(team) == [8]

    def test_survives_a_resume(self, team):
        wait = template("wait", {"suspend": {}}, requests="{cpu: 2}")
        run = team.submit(
            workflow(steps("main", call("plain", times=8), call("wait"), call("after", "plain")), pod("plain"), wait)
        )
        succeeds(team, run)
        assert len(started(team)) == 9
        assert dig(team.get(run), "status", "compressedNodes")


def test_a_size_that_cannot_be_read_is_asked_for(team):
    run = team.submit(workflow(steps("main", call("work", times="{{=1 + 2}}")), WORK))
    wait_reason(team, run, "set gangway.dev/gang-size")
    assert not started(team)
    team.patch(run, {"metadata": {"annotations": {"gangway.dev/gang-size": "3"}}})
    succeeds(team, run)
    assert group_sizes(team) == [3]


def test_a_wrong_declared_size_fails(team):
    flow = workflow(
        steps("main", call("make"), call("work", withParam=FROM_RESULT % "steps")),
        pod("work", gang=True, gang_size=4),
        make("[1, 2]"),
    )
    fails(team, team.submit(flow), "gang-size is 4, but the gang has 2 members")


def test_gang_min_starts_the_lowest_together(team):
    team.queue("main", {"cpu": 3})
    run = team.submit(gang(5, gang_min=3, hold=True))
    head = team.wait_pods(3, running)
    assert [rank(each) for each in by_rank(head)] == [0, 1, 2]
    wait_reason(team, run, "waiting for 1 cpu")
    team.finish(head)
    team.finish(team.wait_pods(2, running))
    succeeds(team, run)
    assert group_sizes(team) == [3]


@pytest.mark.parametrize(("setting", "key"), [("queue", "queue-name"), ("priority", "priority-class")])
def test_members_that_disagree_fail(team, setting, key):
    work = pod("work", inputs=["value"], gang=True, **{setting: "{{inputs.parameters.value}}"})
    flow = workflow(
        steps("main", call("make"), call("work", withParam=FROM_RESULT % "steps", args={"value": "{{item}}"})),
        work,
        make('["main", "other"]'),
    )
    fails(team, team.submit(flow), f"members disagree on kueue.x-k8s.io/{key}")


def gang_of_shapes(count):
    main = {"name": "main", "resources": {"requests": {"cpu": "{{inputs.parameters.cpu}}"}}}
    patch = {"podSpecPatch": json.dumps({"containers": [main]})}
    loop = call("work", withParam=FROM_RESULT % "steps", args={"cpu": "{{item}}"})
    return workflow(
        steps("main", call("make"), loop),
        pod("work", fields=patch, inputs=["cpu"], gang=True),
        make(str(list(range(1, count + 1)))),
    )


def test_a_gang_may_have_as_many_shapes_as_this_kueue_takes(team):
    most = 8 if release_of("kueue").startswith("v0.17.") else 18
    succeeds(team, team.submit(gang_of_shapes(most)))
    assert group_sizes(team) == [most]
    fails(team, team.submit(gang_of_shapes(most + 1)), f"more than {most} different pod shapes")


def test_half_made_gangs_that_fill_a_limit_end(team):
    run = team.submit(SAMPLES / "hera-sweep-parallelism.yaml")
    if dig(team.wait_phase(run, "Succeeded", "Failed"), "status", "phase") == "Failed":
        assert any("parallelism of 4" in message for message in messages(team, run))
    team.assert_clean()
    assert set(group_sizes(team)) == {3}


def test_the_youngest_of_two_half_made_gangs_is_made_again_later(team):
    """Each gang gets a pod at a time, because each member waits for its own `prepare`."""
    member = steps("member", call("prepare"), call("work"))
    flow = workflow(
        steps("main", call("trial", times=2)),
        steps("trial", call("member", times=3)),
        member,
        pod("prepare", hold=True),
        WORK,
        spec={"parallelism": 6},
    )
    run = team.submit(flow)
    prepares = sorted(team.wait_pods(6, running), key=lambda each: annotations(each)["workflows.argoproj.io/node-name"])
    team.finish([prepares[index] for index in (0, 1, 3, 4)])
    team.wait_pods(4, gated)
    team.patch(run, {"spec": {"parallelism": 4}})
    team.finish([prepares[2], prepares[5]])
    succeeds(team, run)
    assert "parallelism" in wait_event(team, run, "GaveWay")
    assert group_sizes(team) == [3, 3]


@pytest.mark.parametrize("graph", [steps, dag])
@pytest.mark.parametrize("where", ["run", "template"])
def test_a_gang_wider_than_its_limit_fails(team, graph, where):
    limit = {"parallelism": 2}
    loop = call(
        "work",
        withParam=FROM_RESULT % ("steps" if graph is steps else "tasks"),
        **({"depends": "make"} if graph is dag else {}),
    )
    main = graph("main", call("make"), loop, fields=limit if where == "template" else None)
    fails(
        team,
        team.submit(workflow(main, WORK, make("[1, 2, 3]"), spec=limit if where == "run" else None)),
        "is wider than",
    )
    assert group_sizes(team) == []


def test_a_gang_wider_than_its_semaphore_fails(team):
    fails(team, team.submit(gang(3, fields=semaphore(team, 2))), "is wider than lock")
    assert group_sizes(team) == []


def test_runs_that_fill_a_semaphore_between_them_end(team):
    work = pod("work", fields=semaphore(team, 2), gang=True)
    flow = workflow(
        steps("main", call("member", times=2)),
        steps("member", call("prepare"), call("work")),
        pod("prepare", hold=True),
        work,
    )
    runs = [team.submit(flow), team.submit(flow)]
    prepares = [team.wait_pods(2, running, run) for run in runs]
    team.finish([each[0] for each in prepares])
    team.wait_pods(2, gated)
    team.finish([each[1] for each in prepares])
    ends = {dig(team.wait_phase(run, "Succeeded", "Failed"), "status", "phase"): run for run in runs}
    assert ends.keys() == {"Succeeded", "Failed"}
    fails(team, ends["Failed"], "it is the youngest in a circle of waits")


def test_fail_fast_ends_a_half_made_gang(team):
    member = steps("member", call("prepare"), call("work"))
    main = steps("main", [call("member", times=2), call("bad")], fields={"failFast": True})
    run = team.submit(workflow(main, member, pod("prepare", hold=True), pod("bad", hold=True), WORK))
    held = sorted(team.wait_pods(3, running), key=lambda each: each["metadata"]["name"])
    team.finish(held[1])
    team.wait_pods(1, gated)
    team.finish(held[0], 1)
    team.wait(lambda: messages(team, run), "Argo to see the failure")
    team.finish(held[2])
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert group_sizes(team) == []


def test_a_gang_in_a_template_that_an_expression_picks_is_whole(team):
    library = steps("train", call("work", times=3)), pod("work", gang=True, needs=3)
    team.create(workflow(*library, kind="WorkflowTemplate", name="library"))
    picked = call("run", templateRef={"name": "library", "template": "{{=workflow.parameters['mode']}}"})
    mode = {"arguments": {"parameters": [{"name": "mode", "value": "train"}]}}
    succeeds(team, team.submit(workflow(steps("main", picked), spec=mode)))
    assert group_sizes(team) == [3]
