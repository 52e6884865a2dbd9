"""What Gangway expects of a run's pods before they exist, held against the pods that the engines then make."""

import json

import pytest

from flows import call, pod, steps, template, workflow
from lab.furnishings import affinity, limit_range, toleration
from lab.objects import admitted, annotations, labels, manifest, quantity, uid
from pipelines import pipeline_run, task, task_of

BARE = {"image": "busybox", "command": ["true"]}
ROOMY = {"cpu": 100, "memory": "100Gi", "ephemeral-storage": "100Gi"}
DEFAULTS = {"defaultRequest": {"cpu": "700m", "memory": "100Mi"}}
LINUX = {"kubernetes.io/os": "linux"}


def asks(**amounts):
    return {"resources": {"requests": amounts}}


def patch(**fields):
    return {"podSpecPatch": json.dumps(fields)}


def amounts(resources):
    return {resource: quantity(amount) for resource, amount in resources.items() if quantity(amount)}


def planned(team, limits, run):
    """What `gangway plan` expects each step to request."""
    documents = "\n---\n".join(json.dumps(each) for each in (limits, run))
    result = team.gangway("plan", "-o", "json", "-", stdin=documents)
    assert result.returncode == 0, result.stdout + result.stderr
    [plan] = json.loads(result.stdout)["runs"]
    assert plan["peakIsComplete"]
    return {step["name"]: amounts(step["requests"]) for step in plan["steps"]}


def charged(team, step_of):
    """What Kueue charged for each step's pod."""
    names = {uid(each): step_of(each) for each in team.history.objects("pods")}
    found = {}
    for workload in team.history.order("workloads", admitted):
        [assignment] = workload["status"]["admission"]["podSetAssignments"]
        found[names[workload["metadata"]["ownerReferences"][0]["uid"]]] = amounts(assignment["resourceUsage"])
    return found


def test_argos_pods_request_what_was_planned_under_a_limit_range(team):
    team.queue("main", ROOMY)
    team.cluster.gangway.configure({"helperLimit": {"cpu": "1m"}})
    limits = limit_range(team, DEFAULTS)
    note = json.dumps(manifest("v1", "ConfigMap", "note"))
    bodies = {
        "bare": {"container": BARE},
        "asks": {"container": BARE | asks(cpu=2)},
        "zero": {"container": BARE | {"resources": {"requests": {"cpu": 0}, "limits": {"cpu": 3}}}},
        "limited": {"script": BARE | {"source": "", "resources": {"limits": {"memory": "7.8Gi"}}}},
        "crowded": {
            "container": BARE,
            "sidecars": [BARE | {"name": "helper"}],
            "initContainers": [BARE | {"name": "fetch"} | asks(memory="1Gi")],
        },
        "set": {"containerSet": {"containers": [BARE | {"name": "main"}, BARE | {"name": "b"} | asks(cpu=1)]}},
        "patched": {"container": BARE}
        | patch(
            containers=[{"name": "wait"} | asks(cpu="{{workflow.parameters.small}}")],
            initContainers=[BARE | {"name": "proxy", "restartPolicy": "Always"}, {"name": "init"} | asks(cpu=4)],
        ),
        "whole": {"container": BARE} | patch(**asks(cpu=5)),
        "capped": {"container": BARE} | patch(resources={"limits": {"memory": "1Gi"}}),
        "applies": {"resource": {"action": "apply", "manifest": note}},
    }
    run = workflow(
        steps("main", [call(each) for each in bodies]),
        *(template(each, body) for each, body in bodies.items()),
        spec={"arguments": {"parameters": [{"name": "small", "value": "50m"}]}},
    )
    run = team.submit(run)
    team.wait(lambda: len(team.history.order("workloads", admitted)) == len(bodies), "every step to be admitted")
    actual = charged(team, lambda each: annotations(each)["workflows.argoproj.io/node-name"].split(".")[-1])
    assert actual["bare"] == amounts({"cpu": "1400m", "memory": "200Mi"})
    assert planned(team, limits, run) == {
        step: pytest.approx(each, abs=1e-3, rel=1e-9) for step, each in actual.items()
    }


@pytest.mark.parametrize("least", [{}, {"cpu": "400m"}], ids=["no-minimum", "minimum"])
def test_tektons_pods_request_what_was_planned_under_a_limit_range(team, least):
    team.queue("main", ROOMY)
    limits = limit_range(team, DEFAULTS | {"min": least})

    def with_steps(name, *resources, **fields):
        made = [BARE | {"name": f"s{index}", "computeResources": each} for index, each in enumerate(resources)]
        return {"name": name, "taskSpec": {"steps": made} | fields}

    tasks = [
        with_steps("bare", {}, {}, {}),
        with_steps("mixed", {"requests": {"cpu": "2"}}, {"requests": {"cpu": "0"}}, {"limits": {"cpu": "3"}}),
        with_steps("small", {"requests": {"cpu": "400m", "memory": "1Mi"}}),
        with_steps("served", {}, {}, sidecars=[BARE | {"name": "helper"}]),
        with_steps("whole", {}, {}, {}),
        with_steps("capped", {"requests": {"cpu": "1"}}, {}),
    ]
    as_a_whole = {"computeResources": {"limits": {"cpu": "4", "memory": "1Gi", "ephemeral-storage": "1Gi"}}}
    specs = [as_a_whole | {"pipelineTaskName": each} for each in ("whole", "capped")]
    run = team.submit(pipeline_run(*tasks, taskRunSpecs=specs))
    team.wait_phase(run)
    assert planned(team, limits, run) == charged(team, task_of)


def argo_with_constraints():
    fields = {"nodeSelector": {"kubernetes.io/os": "{{workflow.parameters.os}}"}, "tolerations": [toleration("lost")]}
    fields |= patch(tolerations=[toleration("{{workflow.parameters.os}}")], affinity=affinity({"pool": "b"}, "NotIn"))
    spec = {"arguments": {"parameters": [{"name": "os", "value": "linux"}]}}
    return workflow(pod("work", fields=fields), spec=spec)


def tekton_with_constraints():
    work = task("work", params=[{"name": "os", "value": "linux"}])
    work["taskSpec"]["params"] = [{"name": "os", "type": "string"}]
    shared = {"nodeSelector": {"kubernetes.io/os": "$(params.os)"}, "tolerations": [toleration("lost")]}
    own = {"tolerations": [toleration("$(params.os)")], "affinity": affinity({"pool": "b"}, "NotIn")}
    specs = [{"pipelineTaskName": "work", "podTemplate": own}]
    return pipeline_run(work, taskRunTemplate={"podTemplate": shared}, taskRunSpecs=specs)


@pytest.mark.parametrize("make", [argo_with_constraints, tekton_with_constraints])
def test_a_reservation_has_the_node_constraints_of_the_pod_to_come(team, make):
    def constraints(spec):
        own = [each for each in spec["tolerations"] if not each["key"].startswith("node.kubernetes.io/")]
        return spec["nodeSelector"], spec["affinity"], own

    team.wait_phase(team.submit(make(), labels={"gangway.dev/admit": "reserve"}))
    [reservation] = team.history.order("workloads", lambda each: labels(each).get("gangway.dev/role") == "reservation")
    [reserved] = reservation["spec"]["podSets"]
    [made] = team.history.order("pods", bool)
    expected = (LINUX, affinity({"pool": "b"}, "NotIn"), [toleration("linux")])
    assert constraints(reserved["template"]["spec"]) == constraints(made["spec"]) == expected
    team.assert_clean()
