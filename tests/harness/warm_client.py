"""Stands in for an interpreter. Usage: warm_client.py SETTINGS_FILE SCRIPT ARGUMENT...

The script runs in a fork of a server that started with this process's start-up variables, or, if there is none, in the
real interpreter.
"""

import json
import os
import signal
import socket
import sys


def main(settings_file, *arguments):
    files = [number for number in range(64) if os.path.exists(f"/proc/self/fd/{number}")]
    with open(settings_file) as stream:
        settings = json.load(stream)
    wanted = {name: os.environ.get(name) for name in settings["variables"]}
    address = next((address for address, variables in settings["servers"] if variables == wanted), None)
    if address is None or arguments[0].startswith("-"):
        os.execv(settings["python"], [settings["python"], *arguments])
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.connect(address)
    job = {"arguments": arguments, "cwd": os.getcwd(), "environment": dict(os.environ), "files": files}
    socket.send_fds(server, [json.dumps(job).encode()], files)
    for number in files[3:]:
        os.close(number)
    script = int(server.recv(64))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda number, _: os.kill(script, number))
    status = int(server.recv(64))
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
