"""The first process of a Sandbox. It keeps the network namespace alive and hands out sockets that belong to it.

Its standard input is a socket to its parent. When that closes, however the parent ended, it kills its process group.
"""

import os
import signal
import socket
import subprocess


def main() -> None:
    parent = socket.socket(fileno=0)
    try:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        while parent.recv(1):
            with socket.socket() as fresh:
                socket.send_fds(parent, [b"."], [fresh.fileno()])
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
