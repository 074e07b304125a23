"""Start a program once for each rank of this machine, with the options and the environment of torchrun."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import tempfile
import uuid
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import paddlify_rt as rt

from ._errors import DistError
from ._launcher import Rank, Stopped, Stream, run_ranks
from ._nodes import Node, meet_at
from ._sockets import LOOPBACK, free_port

__all__ = ["get_args_parser", "main", "parse_args", "run"]

_MASTER_PORT, _ENDPOINT_PORT = 29500, 29400


def get_args_parser() -> argparse.ArgumentParser:
    # With abbreviations, a short option of the script could be taken for an ambiguous one of the launcher.
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)

    def option(name: str, default: Any, help: str, *aliases: str, **settings: Any) -> None:
        """As in torchrun, both spellings work, and PET_NAME in the environment sets the default."""
        spellings = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}", *aliases])
        given = os.environ.get(f"PET_{name.upper()}")
        if default is False:
            parser.add_argument(*spellings, action="store_true", default=given not in (None, "0"), help=help)
        else:
            parser.add_argument(*spellings, default=default if given is None else given, help=help, **settings)

    option("nproc_per_node", "1", "ranks on this machine: a number, cpu, gpu or auto", "--nproc")
    option("nnodes", "1", "number of machines")
    option("node_rank", 0, "this machine's place among them", type=int)
    option("master_addr", LOOPBACK, "address of the first machine")
    option(
        "master_port", None, f"a port there; by default a free one, or {_MASTER_PORT} for several machines", type=int
    )
    option("standalone", False, "one machine, on a free port")
    option("rdzv_backend", "static", "c10d numbers the machines as they arrive", choices=["static", "c10d"])
    option("rdzv_endpoint", "", "HOST:PORT where the machines meet")
    option("rdzv_id", "none", "name of the job")
    option("rdzv_conf", "", "join_timeout=SECONDS, the wait for the machine that serves the endpoint")
    option("max_restarts", 0, "how often to start all ranks again after a failure", type=int)
    option("monitor_interval", 0.1, "seconds between looks at the ranks", type=float)
    option("shutdown_timeout", 30, "seconds that a rank gets to stop before it is killed", type=float)
    option("role", "default", "name of the ranks in the prefix of --tee")
    option("module", False, "run a module, as python -m does", "-m")
    option("no_python", False, "run an executable")
    option("log_dir", None, "folder for the files of --redirects and --tee")
    option("redirects", "0", "send stdout (1), stderr (2) or both (3) to files; by rank as 0:1,1:3", "-r")
    option("tee", "0", "like --redirects, but to the console too", "-t")
    option("local_ranks_filter", "", "show the output of these local ranks only, as 0,1")
    parser.add_argument("training_script")
    parser.add_argument("training_script_args", nargs=argparse.REMAINDER)
    return parser


def parse_args(args: Sequence[str] | None) -> argparse.Namespace:
    return get_args_parser().parse_args(args)


def _rank_count(wanted: Any) -> int:
    gpus, cpus = rt.cuda.device_count(), os.cpu_count() or 1
    count = str({"gpu": gpus, "cpu": cpus, "auto": gpus or cpus}.get(wanted, wanted))
    if not count.isdecimal() or int(count) == 0:
        raise ValueError(f"--nproc_per_node={wanted} gives no positive number of processes")
    return int(count)


def _node_count(wanted: Any) -> int:
    count, *others = set(str(wanted).split(":"))
    if others or not count.isdecimal() or int(count) == 0:
        raise ValueError(f"--nnodes={wanted} must be one positive number; a job cannot grow or shrink")
    return int(count)


def _find_node(args: argparse.Namespace, nodes: int) -> Node:
    settings = dict(part.partition("=")[::2] for part in args.rdzv_conf.split(",") if part)
    timeout = timedelta(seconds=float(settings.pop("join_timeout", settings.pop("timeout", 600))))
    if settings:
        raise ValueError(f"--rdzv_conf takes only join_timeout, not {', '.join(settings)}")
    if nodes > 1 and (args.standalone or args.max_restarts):
        raise ValueError("--standalone and --max_restarts need --nnodes=1")
    if args.standalone or (nodes == 1 and args.rdzv_backend == "c10d"):
        return Node(0, LOOPBACK, free_port())
    endpoint = urlparse(f"//{args.rdzv_endpoint}")
    if args.rdzv_backend == "c10d":
        return meet_at(endpoint.hostname or LOOPBACK, endpoint.port or _ENDPOINT_PORT, args.rdzv_id, nodes, timeout)
    if not 0 <= args.node_rank < nodes:
        raise ValueError(f"--node_rank={args.node_rank} must lie below --nnodes={nodes}")
    port = endpoint.port or args.master_port or (free_port() if nodes == 1 else _MASTER_PORT)
    return Node(args.node_rank, endpoint.hostname or args.master_addr, port)


def _chosen_streams(setting: str, local_rank: int) -> int:
    """Bit 0 is stdout, and bit 1 is stderr."""
    by_rank = dict(part.rpartition(":")[::2] for part in setting.split(","))
    if not set(by_rank.values()) <= set("0123"):
        raise ValueError(f"--redirects and --tee take 0, 1, 2 or 3, or a list such as 0:1,1:3, not {setting!r}")
    return int(by_rank.get(str(local_rank), by_rank.get("", 0)))


def _streams(args: argparse.Namespace, local_rank: int, folder: Path) -> list[Stream]:
    teed, redirected = _chosen_streams(args.tee, local_rank), _chosen_streams(args.redirects, local_rank)
    wanted = not args.local_ranks_filter or local_rank in map(int, args.local_ranks_filter.split(","))
    return [
        Stream(
            folder / str(local_rank) / f"{name}.log" if (teed | redirected) & bit else None,
            wanted and bool(teed & bit or not redirected & bit),
            f"[{args.role}{local_rank}]:",
        )
        for name, bit in (("stdout", 1), ("stderr", 2))
    ]


def _command(args: argparse.Namespace, local_rank: int) -> list[str]:
    if args.no_python and args.module:
        raise ValueError("--no_python and --module exclude each other")
    python = [] if args.no_python else [os.environ.get("PYTHON_EXEC", sys.executable), "-u", *["-m"] * args.module]
    own = [] if getattr(args, "use_env", True) else [f"--local-rank={local_rank}"]
    return [*python, args.training_script, *own, *args.training_script_args]


def _ranks(args: argparse.Namespace, node: Node, nodes: int, attempt: int, logs: Path) -> list[Rank]:
    count = _rank_count(args.nproc_per_node)
    shared = {
        "MASTER_ADDR": node.master_addr,
        "MASTER_PORT": node.master_port,
        "WORLD_SIZE": nodes * count,
        "LOCAL_WORLD_SIZE": count,
        "GROUP_RANK": node.rank,
        "GROUP_WORLD_SIZE": nodes,
        "ROLE_NAME": args.role,
        "ROLE_WORLD_SIZE": nodes * count,
        "TORCHELASTIC_RUN_ID": args.rdzv_id,
        "TORCHELASTIC_RESTART_COUNT": attempt,
        "TORCHELASTIC_MAX_RESTARTS": args.max_restarts,
    }
    ranks = []
    for local in range(count):
        rank = node.rank * count + local
        own = {**shared, "LOCAL_RANK": local, "RANK": rank, "ROLE_RANK": rank}
        environment = {**os.environ, **{name: str(value) for name, value in own.items()}}
        ranks.append(Rank(_command(args, local), environment, _streams(args, local, logs / f"attempt_{attempt}")))
    return ranks


def _say(message: str) -> None:
    print(f"paddlify_rt.distributed.run: {message}", file=sys.stderr, flush=True)


def run(args: argparse.Namespace) -> None:
    """Returns when every rank has succeeded, and raises SystemExit otherwise."""
    try:
        nodes = _node_count(args.nnodes)
        logs = Path(args.log_dir or tempfile.gettempdir()) / f"{args.rdzv_id}_{uuid.uuid4().hex[:8]}"
        for attempt in range(max(args.max_restarts, 0) + 1):
            node = _find_node(args, nodes)
            ranks = _ranks(args, node, nodes, attempt, logs)
            if any(stream.log for rank in ranks for stream in rank.streams):
                _say(f"the logs are in {logs}")
            failures = run_ranks(ranks, args.monitor_interval, args.shutdown_timeout)
            if not failures:
                return
            for local, code in failures.items():
                cause = f"exited with code {code}" if code > 0 else f"was killed: {signal.strsignal(-code)}"
                _say(f"rank {ranks[local].environment['RANK']} {cause}")
    except (ValueError, OSError, DistError) as error:
        _say(str(error))
        raise SystemExit(2) from None
    except Stopped as stopped:
        raise SystemExit(128 + stopped.args[0]) from None
    raise SystemExit(1)


def main(args: Sequence[str] | None = None) -> None:
    run(parse_args(args))


if __name__ == "__main__":
    main()
