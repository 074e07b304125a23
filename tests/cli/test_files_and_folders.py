"""Which files reach the output, and the safety of the output folder."""

import json
import os
import subprocess

import pytest

MODEL = {"model.py": "import torch\n"}


def test_other_files_modes_and_links(project):
    project.write({**MODEL, ".env": "A=1", "data/x.bin": b"\0\xff", "tool": "#!/usr/bin/env python3\nimport torch\n"})
    project.write({".git/HEAD": "", "venv/pyvenv.cfg": "", "__pycache__/model.pyc": ""})
    project.write({"shared.py": "import torch\n", "big/data": "1"}, under=project.root)
    (project.src / "tool").chmod(0o750)
    (project.src / "empty").mkdir()
    os.mkfifo(project.src / "pipe")
    links = {"a.py": "model.py", "b.py": project.src / "model.py", "c.py": "../shared.py", "big": "../big", "loop": "."}
    for name, target in {**links, "dangling": "nowhere"}.items():
        (project.src / name).symlink_to(target)
    project.out = project.root / "deeper" / "out"
    report = project.convert()
    assert [each["path"] for each in report["diagnostics"]] == [".git", "pipe", "venv"]
    assert (project.out / "data/x.bin").read_bytes() == b"\0\xff"
    assert (project.out / ".env").read_text() == "A=1"
    assert (project.out / "empty").is_dir()
    assert (project.out / "tool").stat().st_mode & 0o777 == 0o750
    assert all("paddlify_rt" in project.read(name) for name in ("tool", "a.py", "b.py", "c.py"))
    assert [os.readlink(project.out / name) for name in ("b.py", "loop", "dangling")] == ["model.py", ".", "nowhere"]
    assert (project.out / "big/data").read_text() == "1"
    assert (project.root / "shared.py").read_text() == "import torch\n"


def test_a_file_name_stays_text(project):
    name = os.fsdecode(b"a\n\x1b[31m\xff%41.py")
    project.convert({name: "("}, status=1)
    project.convert(status=1)
    assert project.run("scan", project.src).stdout.startswith("a\\x0a\\x1b[31m")
    (project.src / name).unlink()
    project.convert()
    assert not (project.out / name).exists()


def test_exclude(project):
    files = {**MODEL, "logs/a.txt": "", "x/logs/b.txt": "", "x/w.ckpt": "", "x/keep.txt": "", "old/a.py": "("}
    project.convert(files, "--exclude", "logs/", "--exclude", "*.ckpt", "--exclude", "old/*.py")
    assert {*files} & {*project.snapshot(project.out)} == {"model.py", "x/keep.txt"}


def test_a_foreign_folder_is_refused(project):
    project.write({"model.py": "mine"}, under=project.out)
    assert "did not write" in project.convert(MODEL, status=2)
    assert project.snapshot(project.out) == {"model.py": b"mine"}


@pytest.mark.parametrize("output", ["src", ".", "link", "src/model.py"])
def test_the_input_is_never_the_output(project, output):
    project.write(MODEL)
    (project.root / "link").symlink_to("src")
    assert project.run("convert", "src", "-o", output, cwd=project.root).returncode == 2
    assert project.snapshot(project.src) == {"model.py": b"import torch\n"}


def test_an_output_inside_the_input_is_not_read_back(project):
    project.out = project.src / "first"
    project.convert(MODEL)
    once = project.snapshot(project.out)
    project.convert()
    assert project.snapshot(project.out) == once
    project.out = project.src / "second"
    project.convert()
    assert project.snapshot(project.out) == once


def test_output_does_not_depend_on_threads_and_settles(project, repository):
    project.src = repository / "tests/parity/cases"
    first = project.run("convert", project.src, "-o", project.out, "-j", "1")
    second = project.run("convert", project.src, "-o", project.root / "parallel", "-j", "8")
    assert "(0 changed)" not in first.stdout
    assert first.stdout == second.stdout
    assert project.snapshot(project.out) == project.snapshot(project.root / "parallel")
    assert "(0 changed)" in project.run("scan", project.out).stdout


def test_diff_is_a_patch_and_the_source_map_leads_back(project):
    body = "import torch\n" + "pass\n" * 9 + "y += x.max()\n" + "pass\n" * 4 + "torch.nope  # c\ntorch.tanh(x)"
    project.write({"a b.py": body, "crlf.py": b"x.max()\r\nz = 1\r\n"})
    result = subprocess.run([project.executable, "convert", project.src, "--diff"], capture_output=True)
    assert (result.returncode, sorted(os.listdir(project.root))) == (1, ["src"])
    project.convert(status=1)

    text = project.read("a b.py")
    rebuilt, position = "", 0
    for begin, end, out_begin, out_end, line, out_line, _, _ in json.loads(
        (project.out / "_paddlify/source_map.json").read_text()
    )["files"]["a b.py"]:
        rebuilt, position = rebuilt + body[position:begin] + text[out_begin:out_end], end
        assert (line, out_line) == (body.count("\n", 0, begin) + 1, text.count("\n", 0, out_begin) + 1)
    assert rebuilt + body[position:] == text

    subprocess.run(["git", "apply"], input=result.stdout, cwd=project.src, check=True, capture_output=True)
    assert project.snapshot(project.src).items() <= project.snapshot(project.out).items()


def test_one_file_as_input(project):
    project.write(MODEL)
    assert project.run("convert", project.src / "model.py", "-o", project.out).returncode == 0
    assert project.read("model.py") == "import paddlify_rt as rt\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "subcommand"),
        (["convert", "src"], "--output"),
        (["scan", "absent"], "cannot read absent: No such file"),
        (["scan", "src", "--rules", "absent.json"], "cannot read absent.json"),
        (["scan", "src", "--with", "no_such_package_here"], "no_such_package_here"),
        (["scan", "src", "--with", "a", "--python", "/absent/python"], "cannot run /absent/python"),
        (["scan", "src", "--with", "torch"], "provided"),
    ],
)
def test_bad_usage(project, arguments, message):
    result = project.run(*arguments, cwd=project.root)
    assert result.returncode == 2
    assert message in result.stderr


def test_scripts_without_an_extension(project):
    scripts = {
        "a": "#!/usr/bin/env -S uv run --script\nimport torch\n",
        "C.PY": "import torch\n",
        "b": '"""No #! line."""\nimport torch\n',
    }
    prose = {"README": "To begin:\nimport torch\n", "perl": "#!/usr/bin/perl\nimport torch\n"}
    assert project.convert(scripts | prose)["diagnostics"] == []
    assert all("paddlify_rt" in project.read(name) for name in scripts)
    assert {name: project.text(name) for name in prose} == prose


def test_converting_an_output_changes_nothing(project):
    files = {"a.sh": "torchrun a.py\n", "a.yaml": "_target_: torch.nn.ReLU\n", "requirements.txt": "torch\n"}
    files |= {"environment.yml": "dependencies:\n- pytorch\n", "setup.py": "import setuptools\nsetuptools.setup(**k)\n"}
    project.convert({"model.py": "import torch\nx += torch.nope.max()\n", **files}, status=1)
    once = project.snapshot(project.out)
    project.src, project.out = project.out, project.root / "twice"
    project.convert()
    assert project.snapshot(project.out).keys() == once.keys()
    assert [name for name, data in project.snapshot(project.out).items() if data != once[name]] == []
