"""The commands that need no cluster."""

import base64
import json
import os
import pty
import re
import subprocess

import pytest
import yaml

from lab import ROOT
from lab.objects import load, manifest, merged
from lab.tools import gangway_binary, source

GANG, QUEUES = ROOT / "examples/gang.yaml", ROOT / "examples/queues.yaml"
WORKFLOW = load(GANG)[0]
TOO_WIDE = merged(WORKFLOW, {"spec": {"parallelism": 3}})


def gangway(*args, stdin=b""):
    data = json.dumps(stdin).encode() if isinstance(stdin, dict) else stdin
    result = subprocess.run([gangway_binary(), *args], input=data, capture_output=True, timeout=120, check=False)
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def plan(*args, stdin=b""):
    _, output, errors = gangway("plan", "-o", "json", *args, stdin=stdin)
    assert output, errors
    return json.loads(output)["runs"]


def test_plan_shows_gangs_and_peak_demand():
    [run] = plan(GANG, QUEUES)
    assert [(gang["name"], gang["size"], gang["queue"]) for gang in run["gangs"]] == [("train", 5, "batch")]
    assert (run["peak"], run["findings"]) == ({"cpu": "5", "memory": "5Gi"}, [])


def test_plan_fails_on_an_error_and_names_its_line():
    text = GANG.read_text().replace("spec:\n", "spec:\n  parallelism: 3\n", 1)
    line = text.splitlines().index("  parallelism: 3") + 1
    status, output, _ = gangway("plan", "-", stdin=text.encode())
    assert status == 1
    assert f"error: standard input:{line}: spec.parallelism (gang-too-wide)" in output


def test_plan_applies_the_rules_of_the_namespace_that_it_is_given(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("rules: [{match: {namespace: 'ci-*'}, set: {kueue.x-k8s.io/queue-name: ci}, enforce: true}]")
    run = merged(WORKFLOW, {"metadata": {"namespace": None}})
    queues = [plan("-", "--config", config, "-n", ns, stdin=run)[0]["gangs"][0]["queue"] for ns in ("ci-1", "other")]
    assert queues == ["ci", "batch"]


def test_plan_checks_the_queues_that_it_is_given():
    large = GANG.read_text().replace('count: "5"', 'count: "13"').encode()
    assert [each["code"] for each in plan("-", QUEUES, stdin=large)[0]["findings"]] == ["never-admitted"]
    assert plan("-", stdin=large)[0]["findings"] == []


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + GANG.read_bytes().replace(b"\n", b"\r\n"),
        GANG.read_bytes().replace(b"\n", b"\r"),
        GANG.read_text().encode("utf-16"),
        GANG.read_bytes().replace(b'"5"', b"5"),
        GANG.read_bytes().replace(b"{cpu: 1, memory: 1Gi}", b"{<<: &base {cpu: 1}, memory: 1Gi}"),
        b"---\n# nothing\n---\n" + QUEUES.read_bytes() + b"---\n" + GANG.read_bytes() + b"...\n",
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [*load(QUEUES), WORKFLOW]}).encode(),
    ],
    ids=["BOM and CRLF", "CR", "UTF-16", "unquoted", "merge key", "documents", "List"],
)
def test_plan_reads_files_as_people_keep_them(text):
    assert plan("-", stdin=text) == plan("-", stdin=WORKFLOW)


def test_a_label_without_quotes_is_an_error_since_the_engine_cannot_read_it():
    [run] = plan("-", stdin=GANG.read_bytes().replace(b'"true"', b"true"))
    assert [(each["code"], each["line"]) for each in run["findings"]] == [("not-a-string", 19)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"kind: [", "standard input: line 1"),
        (b"# a note\nname: x", "line 2: not a Kubernetes object"),
        (GANG.read_bytes().replace(b"  ", b"\t"), "not tabs"),
        (GANG.read_bytes().replace(b": ", b":\xc2\xa0", 1), "no-break space"),
        (b"```yaml\n" + GANG.read_bytes() + b"```\n", "Markdown fence"),
        (b"[" * 5000, "nest"),
        (b"#" * (9 << 20), "larger than"),
        (b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (i + 1, i + 1, i, i) for i in range(40)), "alias"),
    ],
    ids=["syntax", "no kind", "tabs", "no-break space", "fence", "deep", "large", "aliases"],
)
def test_plan_refuses_bad_files_with_the_cause(text, cause):
    status, output, errors = gangway("plan", "-", stdin=text)
    assert (status, output) == (1, "")
    assert cause in errors


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (b"", ""),
        (GANG.read_bytes().replace(b"kind: Workflow", b"kind: workflow"), ", only argoproj.io/v1alpha1 workflow"),
    ],
    ids=["empty", "misspelt kind"],
)
def test_plan_fails_if_it_finds_nothing_to_plan(text, found):
    assert gangway("plan", "-", stdin=text) == (1, "", f"error: no run, template or schedule was found{found}\n")


def with_templates(*templates, **metadata):
    spec = {"entrypoint": "main", "templates": list(templates)}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": "w"} | metadata,
        "spec": spec,
    }


def container(name, **requests):
    return {"name": name, "container": {"image": "busybox", "command": ["true"], "resources": {"requests": requests}}}


def rows_of(output):
    return [re.split(" {3,}", line) for line in output.splitlines()]


def test_plan_shows_a_request_that_only_the_run_will_tell_as_unknown():
    limits = {"nvidia.com/gpu": "1", "memory": "{{inputs.parameters.memory}}"}
    train = container("train", cpu="100m") | {
        "inputs": {"parameters": [{"name": "memory"}]},
        "podSpecPatch": json.dumps({"containers": [{"name": "main", "resources": {"limits": limits}}]}),
    }
    arguments = {"parameters": [{"name": "memory", "value": "{{steps.measure.outputs.result}}"}]}
    groups = [
        [{"name": "measure", "template": "measure"}],
        [{"name": "train", "template": "train", "arguments": arguments}],
    ]
    labels = {"gangway.dev/admit": "reserve"}
    run = with_templates({"name": "main", "steps": groups}, container("measure"), train, labels=labels)

    output = gangway("plan", "-", stdin=run)[1]
    assert [row[3] for row in rows_of(output)[2:4]] == ["-", "100m cpu, 1 nvidia.com/gpu + ?"]
    assert "Peak demand: at least 100m cpu, 1 nvidia.com/gpu\n" in output
    assert "reservation for the run: at least 100m cpu" in output
    [planned] = plan("-", stdin=run)
    assert [each["requestsAreComplete"] for each in planned["steps"] + planned["holds"]] == [True, False, False]
    assert not planned["peakIsComplete"]


def test_plan_shows_a_template_that_it_was_not_given_as_unknown():
    call = {"name": "build", "templateRef": {"name": "elsewhere", "template": "build"}}
    run = with_templates({"name": "main", "steps": [[call]]})
    status, output, _ = gangway("plan", "-", stdin=run)
    assert (status, rows_of(output)[2:4]) == (0, [["build", *"?????"], ["Peak demand: an unknown amount"]])
    [planned] = plan("-", stdin=run)
    assert (planned["unreadSteps"], planned["peakIsComplete"]) == (["build"], False)


@pytest.mark.parametrize(
    ("template", "code"),
    [
        (container("other"), "template-missing"),
        (container("main", cpu="abc"), "invalid-quantity"),
        ({"name": "main", "dag": {"tasks": [{"name": "a", "template": "work", "depends": "a"}]}}, "dependency-cycle"),
    ],
)
def test_plan_fails_on_what_the_engine_would_refuse(template, code):
    status, output, _ = gangway("plan", "-", stdin=with_templates(template, container("work")))
    assert status == 1 and f"({code})" in output


def test_plan_adds_the_defaults_of_a_limit_range(tmp_path):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "500m"}}]
    file = tmp_path / "limits.yaml"
    file.write_text(json.dumps(manifest("v1", "LimitRange", "limits", spec={"limits": limits})))
    run = with_templates(container("main", memory="7.8Gi"))
    # Argo's executor gets the default too.
    assert "Peak demand: 1 cpu, 7.8Gi memory\n" in gangway("plan", "-", file, stdin=run)[1]
    assert "Peak demand: 7.8Gi memory\n" in gangway("plan", "-", stdin=run)[1]


SIZED_BY_PARAMETERS = {
    "argo": b"""
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: sized}
spec:
  entrypoint: main
  arguments: {parameters: [{name: parts, value: '["a"]'}]}
  templates:
    - {name: main, steps: [[{name: work, template: work, withParam: "{{workflow.parameters.parts}}"}]]}
    - {name: work, container: {image: busybox, command: ["true"], resources: {requests: {cpu: 2}}}}
""",
    "tekton": b"""
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: sized}
spec:
  pipelineSpec:
    params: [{name: parts, type: array, default: [a]}]
    tasks:
      - name: work
        matrix: {params: [{name: part, value: "$(params.parts[*])"}]}
        taskSpec:
          params: [{name: part}]
          steps: [{name: main, image: busybox, command: ["true"], computeResources: {requests: {cpu: 2}}}]
""",
}


@pytest.mark.parametrize("engine", SIZED_BY_PARAMETERS)
def test_plan_takes_parameters(engine):
    text = SIZED_BY_PARAMETERS[engine]
    assert plan("-", stdin=text)[0]["peak"] == {"cpu": "2"}
    assert plan("-p", 'parts=["a", "b=c", "d"]', "-", stdin=text)[0]["peak"] == {"cpu": "6"}
    status, output, errors = gangway("plan", "-", "-p", "part-s=3", stdin=text)
    assert (status, output) == (1, "")
    assert 'a parameter "part-s"; they have parts' in errors


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["pause"], "RUN, --all or --selector is required"),
        (["resume", "-A"], "RUN, --all or --selector is required"),
        (["pause", "run", "--all"], "excludes"),
        (["resume", "run", "-l", "a=b"], "excludes"),
        (["pause", "run", "-A"], "excludes"),
        (["pause", "-l", ""], "it is empty"),
        (["move", "run"], "--queue or --priority-class is required"),
        (["move", "run", "--queue", "Fast Lane"], '"Fast Lane" is not a name'),
        (["move", "run", "--queue", "fast", "--timeout", "5"], "5 is not a duration"),
        (["plan", "-", "-p", "size"], "size is not NAME=VALUE"),
    ],
)
def test_bad_usage_is_refused_with_the_cause(args, cause):
    status, output, errors = gangway(*args)
    assert (status, output) == (2, "")
    assert cause in errors


@pytest.mark.parametrize(
    "words",
    [
        "{}",
        "--{}",
        "plan - -o {}",
        "plan {}",
        "plan - --config {}",
        "plan - -p {}",
        "plan - -p {}=1",
        "status a {}",
        "status --kubeconfig {}",
        "move run --queue {}",
        "serve --drain-delay {}",
        "completion {}",
    ],
)
def test_no_message_echoes_a_control_character(words):
    status, output, errors = gangway(*(word.format("x\x1b[2J\r\x07\x9b") for word in words.split()), stdin=WORKFLOW)
    assert status != 0
    assert "x\\u001b[2J" in errors
    assert (output + errors).replace("\n", "").isprintable()


def test_the_last_of_a_repeated_key_counts_and_is_pointed_out():
    twice = GANG.read_bytes().replace(b'{count: "5"}', b'{count: "5", count: "2"}')
    status, output, errors = gangway("plan", "-", stdin=twice)
    assert status == 0 and "as a gang of 2" in output
    assert 'the key "count" is already set' in errors


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_no_example_of_an_engine_is_an_error(engine):
    def has_kinds(path):
        return all(isinstance(each, dict) and "kind" in each for each in load(path))

    files = sorted(filter(has_kinds, (source(engine) / "examples").rglob("*.yaml")))
    runs = plan(*files)
    assert len(runs) > 150
    assert [(run["file"], each) for run in runs for each in run["findings"] if each["severity"] == "error"] == []
    for output in ("text", "mermaid"):
        assert gangway("plan", "-o", output, *files)[0] == 0


def test_a_name_stays_text_in_a_diagram_and_on_a_terminal():
    hostile = json.loads(json.dumps(WORKFLOW).replace('"train"', json.dumps('a"]\n<b>\x1b[2J')))
    diagram = gangway("plan", "-o", "mermaid", "-", stdin=hostile)[1].splitlines()
    assert len(diagram) == 6
    assert re.fullmatch(r' +r0p1\[\["a#34;#93;[^"<]*(<br/>[^"<]*)+"\]\]', diagram[3])
    assert "\x1b" not in gangway("plan", "-", stdin=hostile)[1]


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(environment, coloured):
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", 0) as screen, os.fdopen(theirs, "wb") as terminal:
        subprocess.run([gangway_binary(), "plan", GANG], stdout=terminal, env=environment, check=True)
        assert (b"\x1b[" in screen.read(4096)) == coloured


def test_review_binds_a_bare_pod_to_its_gang():
    owner = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "name": "train-x",
        "uid": "u",
        "controller": True,
    }
    metadata = {
        "ownerReferences": [owner],
        "labels": {"workflows.argoproj.io/workflow": "train-x"},
        "annotations": {"workflows.argoproj.io/node-name": "train-x[0].train(2:2)"},
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "main"}]}}

    def added(*args):
        patch = json.loads(base64.b64decode(json.loads(gangway("review", *args, stdin=pod)[1])["response"]["patch"]))
        return {each["path"].rpartition("~1")[2]: each["value"] for each in patch}

    assert added("--with", GANG).items() >= {"queue-name": "batch", "pod-group-total-count": "5", "rank": "2"}.items()
    assert "queue-name" not in added()


def test_review_mutates_and_then_validates(tmp_path):
    def response(run, *args):
        request = {"uid": "7", "operation": "CREATE", "namespace": "a", "object": run}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
        return json.loads(gangway("review", *args, stdin=review)[1])["response"]

    held = merged(WORKFLOW, {"metadata": {"labels": {"gangway.dev/admit": "run", "gangway.dev/gnag": "true"}}})
    answer = response(held)
    assert (answer["uid"], answer["allowed"], len(answer["warnings"])) == ("7", True, 1)
    assert b"/spec/suspend" in base64.b64decode(answer["patch"])
    assert "parallelism is 3" in response(TOO_WIDE)["status"]["message"]
    (tmp_path / "config.yaml").write_text("strict: true")
    assert not response(held, "--config", tmp_path / "config.yaml")["allowed"]

    status, _, errors = gangway("review", stdin={"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"})
    assert (status, errors) == (1, "error: malformed AdmissionReview: request is missing\n")


def test_help_has_examples_under_the_plugins_name(tmp_path):
    plugin = tmp_path / "kubectl-gangway"
    plugin.symlink_to(gangway_binary())
    commands = gangway("__complete", "")[1].split()
    assert len(commands) == 15
    for command in commands:
        assert f"Examples:\n  kubectl gangway {command}" in subprocess.check_output(
            [plugin, command, "--help"], text=True
        )


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("stauts", 'unknown command "stauts"; did you mean status?'),
        ("-n a qeue -A", 'unknown command "qeue"; did you mean queue?'),
        ("frobnicate", 'unknown command "frobnicate"'),
        ("status a b", "The following argument was not expected: b"),
    ],
)
def test_a_mistyped_command_gets_a_suggestion(typed, said):
    code, _, error = gangway(*typed.split())
    assert (code, error.splitlines()[0]) == (2, said)


def test_help_is_also_a_command():
    assert gangway("help") == gangway("--help")
    assert gangway("help", "status") == gangway("status", "--help")


def test_a_missing_kubeconfig_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert f"no kubeconfig file exists at {tmp_path}/absent" in gangway("status")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", "review resume release"),
        ("plan -o m", "mermaid"),
        ("-n a status --w", "--watch"),
        ("m", "move"),
        ("move run --p", "--priority-class"),
        ("resume --a", "--all --all-namespaces --as --as-group --as-uid"),
        ("pause --s", "--selector"),
        ("plan --p", "--parameter"),
    ],
)
def test_bash_completes(typed, offered):
    script = f'source <("$0" completion bash); COMP_WORDS=(gangway {typed}); COMP_CWORD={len(typed.split())}'
    script += '; _gangway "$0"; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script, gangway_binary()], text=True).strip() == offered
