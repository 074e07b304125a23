"""Imports some modules, then runs each client's script in a fork. Usage: warm_server.py SOCKET MODULE...

It ends when its standard input closes.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys

MOST_FILES = 16


def _become(job, received):
    # Out of the way first, because a received number may be one that another file has to get.
    parked = [os.dup2(descriptor, 200 + at) for at, descriptor in enumerate(received)]
    for descriptor in received:
        os.close(descriptor)
    for descriptor, number in zip(parked, job["files"]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(job["cwd"])
    os.environ.pop("PYTEST_CURRENT_TEST", None)
    os.environ.update(job["environment"])
    sys.argv = job["arguments"]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")


def _watch(client, script):
    """Tells the client the script's process, and later its status. The script dies with the client."""
    client.send(str(script).encode())
    ready = select.select([client, os.pidfd_open(script)], [], [])[0]
    if client not in ready:
        client.send(str(os.waitstatus_to_exitcode(os.waitpid(script, 0)[1])).encode())
    os.killpg(0, signal.SIGKILL)


def main(address, *modules):
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen()
    gc.disable()
    for module in modules:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    print("ready", flush=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if os.fork() != 0:
                continue
            listener.close()
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            message, received, _, _ = socket.recv_fds(client, 2**20, MOST_FILES)
            if (script := os.fork()) != 0:
                for descriptor in received:
                    os.close(descriptor)
                _watch(client, script)
        return _become(json.loads(message), received)


if __name__ == "__main__":
    main(*sys.argv[1:])
