"""The launcher, on programs that import no framework and so start at once."""

import json
import os
import signal
import sys
from datetime import timedelta

import pytest

from paddlify_rt.distributed import DistNetworkError, _nodes, _sockets, launch, run

DESCRIBE = """
import json, os, sys
with open("rank-" + os.environ["RANK"], "w") as file:
    json.dump({"arguments": sys.argv[1:], **os.environ}, file)
"""
# Rank 1 acts only once rank 0 is running.
ONE_WAITS = """
import os, pathlib, signal, sys, time
if os.environ["RANK"] == "0":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pathlib.Path("new").write_text(str(os.getpid()))
    os.rename("new", "pid")
    time.sleep(600)
while not os.path.exists("pid"):
    time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "describe.py").write_text(DESCRIBE)
    return tmp_path


def described(folder, *names):
    found = [json.loads(path.read_text()) for path in sorted(folder.glob("rank-*"))]
    return [[rank[name] for name in names] for rank in found]


def exit_code(folder, program, *options):
    (folder / "program.py").write_text(program)
    with pytest.raises(SystemExit) as caught:
        run.main(["--nproc_per_node=2", "--shutdown-timeout=0.1", *options, "program.py"])
    return caught.value.code


def test_ranks_get_their_places_and_the_scripts_arguments(folder):
    own = ["--n", "1", "--master_port=3", "-m"]
    run.main(["--nnodes=3:3", "--node-rank=2", "--nproc-per-node", "2", "--master_addr=localhost", "describe.py", *own])
    names = [
        "RANK",
        "LOCAL_RANK",
        "WORLD_SIZE",
        "LOCAL_WORLD_SIZE",
        "GROUP_RANK",
        "MASTER_ADDR",
        "MASTER_PORT",
        "arguments",
    ]
    assert described(folder, *names) == [
        ["4", "0", "6", "2", "2", "localhost", "29500", own],
        ["5", "1", "6", "2", "2", "localhost", "29500", own],
    ]


@pytest.mark.parametrize(
    ("main", "arguments", "name", "expected"),
    [
        (run.main, ["--standalone", "-m", "describe", "x"], "arguments", ["x"]),
        (run.main, ["--no-python", sys.executable, "describe.py"], "WORLD_SIZE", "1"),
        (run.main, ["--master-port=1234", "describe.py"], "MASTER_PORT", "1234"),
        (run.main, ["--rdzv_endpoint=localhost:4321", "describe.py"], "MASTER_PORT", "4321"),
        (run.main, ["--rdzv_backend=c10d", "--rdzv_id=job", "describe.py"], "TORCHELASTIC_RUN_ID", "job"),
        (run.main, ["describe.py"], "ROLE_NAME", "from the environment"),
        (launch.main, ["describe.py", "x"], "arguments", ["--local-rank=0", "x"]),
        (launch.main, ["--use_env", "describe.py", "x"], "arguments", ["x"]),
    ],
)
def test_options(folder, monkeypatch, main, arguments, name, expected):
    monkeypatch.setenv("PET_ROLE", "from the environment")
    main(arguments)
    assert described(folder, name) == [[expected]]


def test_machines_meet_at_an_endpoint(folder):
    port, timeout = _sockets.free_port(), timedelta(seconds=60)
    first = _nodes.meet_at("127.0.0.1", port, "job", 2, timeout)
    meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{port}", "--rdzv-id=job", "--rdzv-conf=timeout=60"]
    run.main(["--nnodes=2", *meeting, "describe.py"])
    assert (first.rank, described(folder, "RANK", "MASTER_PORT")) == (0, [["1", str(first.master_port)]])
    with pytest.raises(DistNetworkError, match="already has its 2 nodes"):
        _nodes.meet_at("127.0.0.1", port, "job", 2, timeout)


@pytest.mark.parametrize(
    ("ending", "code", "message"),
    [
        ("sys.exit(3)", 1, "rank 1 exited with code 3"),
        ("os.kill(os.getpid(), signal.SIGKILL)", 1, "rank 1 was killed"),
        ("os.kill(os.getppid(), signal.SIGTERM); time.sleep(600)", 128 + signal.SIGTERM, ""),
    ],
)
def test_no_rank_outlives_a_failure_or_a_signal(folder, capfd, ending, code, message):
    assert exit_code(folder, ONE_WAITS + ending) == code
    assert message in capfd.readouterr().err
    with pytest.raises(ProcessLookupError):
        os.kill(int((folder / "pid").read_text()), 0)


def test_restarts_go_on_until_one_succeeds(folder):
    (folder / "flaky.py").write_text(DESCRIBE + "sys.exit(os.environ['TORCHELASTIC_RESTART_COUNT'] == '0')")
    run.main(["--max_restarts=5", "flaky.py"])
    assert described(folder, "TORCHELASTIC_RESTART_COUNT") == [["1"]]


def test_output_is_routed_by_rank(folder, capfd):
    (folder / "talk.py").write_text("import os\nrank = os.environ['RANK']\nos.write(1, f'said {rank}\\n'.encode())")
    routes = ["--tee=0:1", "--redirects=1:3", "--local-ranks-filter=0,1,2", "--log-dir=logs", "--role=r"]
    run.main(["--nproc=4", *routes, "talk.py"])
    assert sorted(capfd.readouterr().out.splitlines()) == ["[r0]:said 0", "said 2"]
    assert [path.read_text() for path in sorted(folder.glob("logs/*/attempt_0/*/stdout.log"))] == [
        "said 0\n",
        "said 1\n",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--nnodes=1:4"], "cannot grow"),
        (["--nproc_per_node=0"], "no positive number"),
        (["--node_rank=1"], "must lie below"),
        (["--nnodes=2", "--standalone"], "need --nnodes=1"),
        (["--rdzv_conf=protocol=https"], "not protocol"),
        (["--tee=4"], "take 0, 1, 2 or 3"),
        (["--no_python", "-m"], "exclude each other"),
        (["--no_python"], "program.py"),
        (["--rdzv_backend=etcd"], "invalid choice"),
    ],
)
def test_bad_options_are_explained(folder, capfd, options, message):
    assert exit_code(folder, "", *options) == 2
    assert message in capfd.readouterr().err
