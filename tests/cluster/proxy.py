"""A proxy on the loopback of a cluster's sandbox. Whatever it is asked for, it connects to the API server."""

import base64
import contextlib
import select
import socket
import ssl
import threading

from lab.control_plane import API_PORT
from lab.forwarder import forward

USER, PASSWORD = "ann", "p@ss word"


class Proxy:
    """It speaks HTTP, HTTPS and SOCKS 5, wants USER and PASSWORD, and notes in `asked` where it was to connect."""

    def __init__(self, cluster, scheme):
        self.asked = []
        self._cluster, self._scheme = cluster, scheme
        self._closed = threading.Event()
        self._listener = cluster.sandbox.new_socket()
        self._listener.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        forward(self._listener, lambda: self._cluster.sandbox.connect(API_PORT), self._closed, self._greet)
        return self

    def __exit__(self, *_):
        self._closed.set()

    def _greet(self, client):
        if self._scheme == "https":
            client = self._decrypted(client)
        with client.makefile("rwb", buffering=0) as stream:
            self.asked.append((_socks if self._scheme == "socks5" else _connect)(stream))
        return client

    def _decrypted(self, client):
        """One thread must both read and write a TLS socket, so the forwarder gets a plain one."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._cluster.plane.certs / "tls.crt", self._cluster.plane.certs / "tls.key")
        secure, (near, far) = tls.wrap_socket(client, server_side=True), socket.socketpair()

        def pump():
            with secure, far, contextlib.suppress(OSError):
                while True:
                    source = select.select([secure, far], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    (far if source is secure else secure).sendall(data)

        threading.Thread(target=pump, daemon=True).start()
        return near


def _connect(stream):
    lines = list(iter(lambda: stream.readline().decode().strip(), ""))
    if f"Proxy-Authorization: Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}" not in lines:
        stream.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
        raise ConnectionRefusedError
    stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return lines[0].split()[1]


def _socks(stream):
    def field():
        return stream.read(stream.read(1)[0])

    stream.read(1)
    field()
    stream.write(b"\5\2")
    stream.read(1)
    if (field(), field()) != (USER.encode(), PASSWORD.encode()):
        stream.write(b"\1\1")
        raise ConnectionRefusedError
    stream.write(b"\1\0")
    stream.read(4)
    host, port = field().decode(), int.from_bytes(stream.read(2))
    stream.write(b"\5\0\0\1" + bytes(6))
    return f"{host}:{port}"
