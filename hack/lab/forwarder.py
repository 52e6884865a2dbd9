"""A TCP forwarder. As with a Service, the destination is chosen once for each connection."""

import contextlib
import socket
import threading
from collections.abc import Callable


def forward(
    listener: socket.socket,
    dial: Callable[[], socket.socket],
    closed: threading.Event,
    greet: Callable[[socket.socket], socket.socket] = lambda client: client,
) -> None:
    """Joins each connection that the bound `listener` accepts to one from `dial`, until `closed` is set.

    `greet` may talk to the client first, and returns the socket to go on with.
    """

    def serve(accepted: socket.socket) -> None:
        with accepted, contextlib.suppress(OSError):
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _join(greet(accepted), dial)

    def accept() -> None:
        with listener, contextlib.suppress(OSError):
            while True:
                _in_background(serve, listener.accept()[0])

    def stop() -> None:
        closed.wait()
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)

    listener.listen(socket.SOMAXCONN)
    _in_background(accept)
    _in_background(stop)


def _in_background(work: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def _join(client: socket.socket, dial: Callable[[], socket.socket]) -> None:
    with client, dial() as server:
        answers = _in_background(_copy, server, client)
        _copy(client, server)
        answers.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
