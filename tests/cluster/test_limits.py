"""Each of the listener's limits is refused and counted, and costs other callers nothing."""

import contextlib
import resource

import pytest

from traffic import connect, refusal

MAX_BODY, MAX_HEADERS, MAX_CONNECTIONS = 7 << 20, 16 << 10, 1000


def head(length, more=""):
    return f"POST /mutate HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n{more}\r\n".encode()


@contextlib.contextmanager
def counted(team, reason):
    def count():
        return team.cluster.gangway.metric("gangway_refused_requests_total", reason=reason)

    before = count()
    yield
    team.wait(lambda: count() > before, f"a refusal for {reason} to be counted")
    team.wait(lambda: not refusal(team), "a step to be accepted")


REQUESTS = {
    "body_too_large": (head(MAX_BODY + 1) + b" " * (MAX_BODY + 1), 413),
    "headers_too_large": (head(0, f"Padding: {'x' * MAX_HEADERS}\r\n"), 431),
    "too_slow": (head(100) + b"{", 408),
    "malformed": (head("many"), 400),
}


@pytest.mark.parametrize("reason", REQUESTS)
def test_a_request_past_a_limit_is_told_so(cluster, team, reason):
    request, status = REQUESTS[reason]
    with counted(team, reason), connect(cluster) as connection:
        connection.sendall(request)
        assert connection.recv(4096).startswith(f"HTTP/1.1 {status} ".encode())


def test_plain_http_is_refused(cluster, team):
    with counted(team, "tls"):
        assert cluster.sandbox.get(cluster.gangway.port, "/mutate") is None


def test_large_bodies_cannot_fill_the_memory(cluster, team):
    # They stay open until one is refused: what has been sent may still lie in the kernel's buffers.
    with contextlib.ExitStack() as held, counted(team, "overloaded"):
        for connection in [held.enter_context(connect(cluster)) for _ in range(12)]:
            connection.sendall(head(MAX_BODY) + b" " * (MAX_BODY - 1))
        assert not refusal(team)


def test_idle_connections_make_way_at_the_limit(cluster, team):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with counted(team, "too_many_connections"), contextlib.ExitStack() as held:
        connections = [held.enter_context(connect(cluster)) for _ in range(MAX_CONNECTIONS + 1)]
        assert connections[0].recv(1) == b""
        assert not refusal(team)
