"""Huge and hostile input, full disks and interrupts."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest

MODEL = {"model.py": "import torch\n"}
MIB = 1 << 20


def capped(project, *arguments, **limits):
    """Runs with these resource limits, and with little processor time in any case."""

    def restrict():
        for name, value in {"CPU": 20, **limits}.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return project.run(*arguments, "--output-format", "json", "-j", "2", preexec_fn=restrict)


def sparse_file(path, size):
    with open(path, "wb") as file:
        file.write(b"import torch\n")
        file.truncate(size)


def test_files_past_a_limit_are_refused_one_by_one(project):
    files = {
        "tokens.py": "x = [" + "1," * 1_100_000 + "]\n",
        "deep.py": "x = " + "-" * 110_000 + "1\n",
        "brackets.py": "x = " + "[" * 201 + "]" * 201,
        "indents.py": "".join(" " * level + "if x:\n" for level in range(102)) + " " * 102 + "pass\n",
        "garbage.py": "x = " + "if else , : ** . @ " * 50_000,
        "pyproject.toml": "torch." * 200_000 + "a = 1\n",
    }
    project.write({**MODEL, **{name: text.encode() for name, text in files.items()}})
    sparse_file(project.src / "huge.py", 8192 * MIB)
    sparse_file(project.src / "huge.ipynb", 8192 * MIB)
    result = capped(project, "scan", project.src, DATA=256 * MIB)
    report = json.loads(result.stdout)
    assert {each["path"]: each["code"] for each in report["diagnostics"]} == {
        **dict.fromkeys(["tokens.py", "deep.py", "huge.py", "huge.ipynb"], "SRC005"),
        **dict.fromkeys(["brackets.py", "indents.py", "garbage.py", "pyproject.toml"], "SRC001"),
    }
    assert not any("memory" in each["message"] for each in report["diagnostics"])
    assert (result.returncode, report["project"]["changed_files"]) == (1, 1)


def test_a_file_that_does_not_fit_in_memory_stops_nothing(project):
    project.write({**MODEL, "big.py": ("x = [" + "1," * 900_000 + "]\n").encode()})
    report = json.loads(capped(project, "scan", project.src, DATA=80 * MIB).stdout)
    assert (project.places(report), report["project"]["changed_files"]) == ([("SRC005", "big.py", None)], 1)


def test_an_expression_of_5000_terms(project):
    project.write({"a.py": "import torch\nx = " + " + ".join(["torch.tanh(a).max() * torch.nope"] * 5000)})
    assert capped(project, "convert", project.src, "-o", project.out, STACK=MIB, DATA=256 * MIB).returncode == 1
    assert project.text("a.py").count('rt.max(paddle.tanh(a)) * rt.unsupported("torch.nope")') == 5000


def test_large_data_is_not_held_in_memory(project):
    project.write(MODEL)
    for name in ("weights.pt", "labels.json", "library.so", "table.h", "blob"):
        sparse_file(project.src / name, 96 * MIB)
    assert capped(project, "convert", project.src, "-o", project.out, DATA=80 * MIB).returncode == 0
    status = (project.out / "weights.pt").stat()
    assert (status.st_size, status.st_blocks < 4096) == (96 * MIB, True)


def test_loops_of_links(project):
    project.write({**MODEL, "sub/keep": ""})
    links = {"a.py": "b.py", "b.py": "a.py", "self": "self", "sub/up": "..", ".gitignore": ".gitignore"}
    for name, target in links.items():
        (project.src / name).symlink_to(target)
    for _ in range(2):
        project.convert()
    assert {name: os.readlink(project.out / name) for name in links} == links


def test_a_failed_write_leaves_the_output_as_it_was(project):
    project.convert(MODEL)
    before = project.snapshot(project.out)
    project.write({"model.py": "import torch as t\n", "z.bin": b"x" * 2 * MIB})
    result = capped(project, "convert", project.src, "-o", project.out, FSIZE=MIB)
    assert result.returncode == 2 and "z.bin: File too large" in result.stderr
    assert project.snapshot(project.out) == before
    project.convert()
    assert project.read("model.py") == "import paddlify_rt as t\n"


def test_a_first_run_that_cannot_write_at_all_can_be_repeated(project):
    project.write(MODEL)
    assert capped(project, "convert", project.src, "-o", project.out, FSIZE=0).returncode == 2
    project.convert()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_leaves_the_output_as_it_was(project, number):
    project.convert(MODEL)
    before = project.snapshot(project.out)
    project.write({"model.py": "import torch as t\n"})
    sparse_file(project.src / "z.bin", 256 * MIB)
    staging = project.out / "_paddlify/.staging"
    command = [project.executable, "convert", project.src, "-o", project.out]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        # It only runs in short steps, so it cannot pass the moment on a busy machine.
        while not staging.exists():
            assert process.poll() is None
            process.send_signal(signal.SIGCONT)
            time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
    assert process.returncode == -number
    assert staging.exists() == (number == signal.SIGKILL)
    assert {name: data for name, data in project.snapshot(project.out).items() if ".staging" not in name} == before
    (project.src / "z.bin").unlink()
    project.convert()
    assert not staging.exists()
