"""Run record.py on several ranks, each a fork that has only the variables that torchrun sets.

Usage: record_ranks.py FRAMEWORK WORLD_SIZE CASE_FILE CASE ... Rank N writes results-N in the working folder.
"""

import faulthandler
import importlib
import os
import runpy
import signal
import socket
import sys
from datetime import timedelta
from pathlib import Path

SECONDS_PER_RANK = 400
SECONDS_PER_WAIT = 90


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def be_rank(distributed, rank, path, names):
    faulthandler.dump_traceback_later(SECONDS_PER_RANK, exit=True)
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    distributed.init_process_group("gloo", timeout=timedelta(seconds=SECONDS_PER_WAIT))
    sys.argv = [str(Path(__file__).with_name("record.py")), path, f"results-{rank}", *names]
    runpy.run_path(sys.argv[0], run_name="__main__")
    distributed.barrier()
    distributed.destroy_process_group()


def main():
    framework, world_size, path, *names = sys.argv[1:]
    distributed = importlib.import_module(f"{framework}.distributed")
    os.environ.update(WORLD_SIZE=world_size, MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free_port()))
    # Otherwise gloo listens on the address of the machine's name.
    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
    running = set()
    for rank in range(int(world_size)):
        if (child := os.fork()) == 0:
            return be_rank(distributed, rank, path, names)
        running.add(child)
    while running:
        child, status = os.wait()
        running.discard(child)
        if status:
            for other in running:
                os.kill(other, signal.SIGKILL)
            sys.exit(f"a rank ended with {os.waitstatus_to_exitcode(status)}")


if __name__ == "__main__":
    main()
