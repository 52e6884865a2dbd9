"""How the commands reach a cluster, each time beside kubectl, and what the chart's roles let their users do."""

import json
from urllib.parse import quote

import pytest

from flows import gang, wait_reason
from lab.objects import manifest, name
from lab.tools import gangway_binary, program
from proxy import PASSWORD, USER, Proxy

RBAC = "rbac.authorization.k8s.io"
# No name outside the proxy, which alone knows the way.
HIDDEN = "api.invalid:6443"


def kubeconfig(cluster, tmp_path, server=None, user=None):
    config = json.loads(cluster.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= server or {}
    config["users"][0]["user"] |= user or {}
    (tmp_path / "config").write_text(json.dumps(config))
    return f"--kubeconfig={tmp_path}/config"


def ask_both(team, *flags, **env):
    """Lists the team's runs with kubectl and with Gangway, and returns Gangway's result if they fare alike."""
    variables = [f"{key}={value}" for key, value in env.items()]
    theirs, ours = (
        team.cluster.run("env", *variables, *command, *flags, "-n", team.namespace)
        for command in ((program("kubectl"), "get", "workflows"), (gangway_binary(), "status"))
    )
    assert ours.returncode == theirs.returncode, (ours.stderr, theirs.stderr)
    return ours


def url_of(proxy, scheme, password=PASSWORD):
    return f"{scheme}://{USER}:{quote(password)}@{proxy.address}"


def behind_a_proxy(**fields):
    return {"server": f"https://{HIDDEN}", "tls-server-name": "127.0.0.1", **fields}


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_leads_to_the_cluster(team, cluster, tmp_path, scheme):
    with Proxy(cluster, scheme) as proxy:
        flag = kubeconfig(cluster, tmp_path, behind_a_proxy(**{"proxy-url": url_of(proxy, scheme)}))
        assert ask_both(team, flag, NO_PROXY="*").returncode == 0
    assert set(proxy.asked) == {HIDDEN}


@pytest.mark.parametrize(("scheme", "cause"), [("http", "407"), ("socks5", "refused the user and password")])
def test_a_proxys_refusal_is_named_without_the_password(team, cluster, tmp_path, scheme, cause):
    with Proxy(cluster, scheme) as proxy:
        flag = kubeconfig(cluster, tmp_path, behind_a_proxy(**{"proxy-url": url_of(proxy, scheme, "wrong")}))
        error = ask_both(team, flag).stderr
    assert f"no way through the proxy {proxy.address}" in error
    assert cause in error
    assert "wrong" not in error


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy"])
def test_the_environment_names_a_proxy(team, cluster, tmp_path, variable):
    with Proxy(cluster, "http") as proxy:
        flag = kubeconfig(cluster, tmp_path, behind_a_proxy())
        assert ask_both(team, flag, **{variable: url_of(proxy, "http")}, NO_PROXY="other.invalid").returncode == 0
    assert set(proxy.asked) == {HIDDEN}


@pytest.mark.parametrize(("host", "no_proxy"), [("127.0.0.1", ""), ("0.0.0.0", "a.invalid, 0.0.0.0/8")])
def test_loopback_and_no_proxy_go_directly(team, cluster, tmp_path, host, no_proxy):
    with Proxy(cluster, "http") as proxy:
        flag = kubeconfig(cluster, tmp_path, behind_a_proxy(server=f"https://{host}:6443"))
        assert ask_both(team, flag, HTTPS_PROXY=url_of(proxy, "http"), NO_PROXY=no_proxy).returncode == 0
    assert proxy.asked == []


def bind(team, kind, role, subject):
    role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    team.create(manifest(f"{RBAC}/v1", kind, team.scoped(role), roleRef=role_ref, subjects=[subject]))


def wait_until_allowed(team, *words):
    command = ("auth", "can-i", *words, "-n", team.namespace)
    team.wait(lambda: team.cluster.kubectl(*command).returncode == 0, "the binding to take effect")


def test_impersonation_by_flags_and_by_the_kubeconfig(team, cluster, tmp_path):
    bind(team, "RoleBinding", "gangway-viewer", {"kind": "Group", "name": "readers"})
    wait_until_allowed(team, "list", "pods", "--as=ann", "--as-group=readers")
    assert 'User "ann" cannot list' in ask_both(team, "--as=ann").stderr
    assert ask_both(team, "--as=ann", "--as-group=other", "--as-group=readers").returncode == 0
    flag = kubeconfig(
        cluster, tmp_path, user={"as": "bo", "as-groups": ["readers"], "as-user-extra": {"a.io/b": ["c"]}}
    )
    assert ask_both(team, flag).returncode == 0
    assert 'User "bo" cannot list' in ask_both(team, flag, "--as-group=other").stderr


def test_the_charts_roles_are_enough_for_the_commands(team):
    team.queue("main", {"cpu": 1})
    team.queue("other", {"cpu": 1})
    run = team.submit(gang(2))
    wait_reason(team, run, "cpu")
    user = {"kind": "User", "name": team.namespace}
    as_user = f"--as={team.namespace}"

    bind(team, "RoleBinding", "gangway-viewer", user)
    bind(team, "ClusterRoleBinding", "gangway-queue-viewer", user)
    wait_until_allowed(team, "list", "pods", as_user)
    wait_until_allowed(team, "list", "clusterqueues", as_user)
    for command, shown in (
        ("status", "has 1 at most"),
        ("queue", f"ClusterQueue {team.scoped('main')}"),
        ("usage", ""),
    ):
        result = team.gangway(command, as_user)
        assert result.returncode == 0, result.stderr
        assert shown in result.stdout
        assert "forbidden" not in result.stdout + result.stderr
    assert "cannot patch" in team.gangway("pause", name(run), as_user).stderr

    bind(team, "RoleBinding", "gangway-editor", user)
    wait_until_allowed(team, "patch", "workflows", as_user)
    for command in (("move", "--queue=other"), ("pause",), ("resume",)):
        result = team.gangway(*command, name(run), as_user)
        assert result.returncode == 0, result.stderr
