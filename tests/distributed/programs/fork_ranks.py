"""Run a script on two loopback ranks, as torchrun would. Forks spare each rank the import of its framework."""

import os
import runpy
import signal
import socket
import sys

with socket.create_server(("127.0.0.1", 0)) as server:
    os.environ.update(WORLD_SIZE="2", MASTER_ADDR="127.0.0.1", MASTER_PORT=str(server.getsockname()[1]))
os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
running = set()
for rank in "01":
    if (child := os.fork()) == 0:
        signal.alarm(400)
        os.environ.update(RANK=rank, LOCAL_RANK=rank)
        runpy.run_path(sys.argv[1], run_name="__main__")
        sys.exit()
    running.add(child)
while running:
    child, status = os.wait()
    running.discard(child)
    if status:
        for other in running:
            os.kill(other, signal.SIGKILL)
        sys.exit(f"a rank ended with {os.waitstatus_to_exitcode(status)}")
