"""Settings, comments, single files, --in-place, completion, and PaConvert's command line."""

import json
import os
import subprocess

import pytest

MODEL = {"model.py": "import torch\n"}
RT = "import paddlify_rt as rt\n"


def test_settings_fill_in_what_flags_leave_open(project):
    settings = '[tool.paddlify]\noutput = "../out"\nexclude = ["pkg/old"]\noutput-format = "json"\nbundle = true\n'
    project.write({**MODEL, "pyproject.toml": settings, "pkg/old/a.py": "(", "pkg/b/old/a.py": "", "extra.py": "("})
    result = project.run("convert", "--exclude", "extra.py", cwd=project.src)
    assert json.loads(result.stdout)["diagnostics"] == []
    assert (project.out / "paddlify_rt.py").exists()
    result = project.run("convert", "--exclude", "extra.py", "--no-bundle", "--output-format", "text", cwd=project.src)
    assert result.stdout.startswith("project: ") and not (project.out / "paddlify_rt.py").exists()

    assert json.loads(project.run("scan", project.src / "pkg").stdout)["project"]["python_files"] == 1
    assert "--output" in project.run("convert", project.src / "pkg").stderr
    assert project.run("scan", project.src / "pkg", "--isolated").returncode == 1
    assert project.run("scan", project.src / "pkg", "--isolated", "--exit-zero").returncode == 0
    project.write({"own.toml": 'exclude = ["old"]'}, under=project.root)
    assert "0 Python files" in project.run("scan", project.src / "pkg", "--config", project.root / "own.toml").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("exclud = []", "'exclud' is no setting"),
        ("exclude = 'a'", "'exclude' must be a list of strings"),
        ("jobs = 0", "'jobs' must be from 1 to 1024"),
        ("output-format = 'xml'", "'output-format' must be one of"),
        ("python = './theirs'", "'python' would let a project choose a program"),
        ("version = 2", "'version' must be 1"),
        ("bundle = ", "Error while parsing"),
    ],
)
def test_a_bad_setting_is_named(project, line, message):
    assert f"pyproject.toml:2: {message}" in project.convert({"pyproject.toml": f"[tool.paddlify]\n{line}\n"}, status=2)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x.max()  # noqa  # paddlify: skip\nx.max()\n", "x.max()  # noqa  # paddlify: skip\nrt.max(x)\n"),
        ("# paddlify: skip (NumPy)\nf(x.max(),\n  x.min())\n", None),
        ("f(x.max(),  # paddlify: skip\n  x.min())\n", None),
        ("if x.max():  # paddlify: skip\n    x.max()\n", "if x.max():  # paddlify: skip\n    rt.max(x)\n"),
        ("'# paddlify: skip-file'; x.max()\n", "'# paddlify: skip-file'; rt.max(x)\n"),
    ],
)
def test_a_comment_skips_a_statement(converted, before, after):
    assert converted("import torch\n" + before) == RT + (after or before)


def test_a_new_import_does_not_part_a_comment_from_its_statement(converted):
    assert converted("# paddlify: skip\nx.max()\nx.min()\n") == RT + "# paddlify: skip\nx.max()\nrt.min(x)\n"


def test_a_skipped_line_still_finds_its_variable(converted):
    line = "torch.nope(torch.tanh(x))  # paddlify: skip\n"
    assert converted("import torch\n" + line) == "import paddlify_rt as torch\n" + line


def test_a_skipped_import_keeps_the_real_torch(converted):
    source = "import torch  # paddlify: skip\nimport timm  # paddlify: skip\ntorch.nope(torch.tanh(x))\n"
    assert converted(source) == source


def test_a_comment_skips_a_file(project):
    files = {
        name: "# paddlify: skip-file\n" + text
        for name, text in {"a.py": "import torch\nx.max()\n", "b.py": "print 1", "c.sh": "torchrun a.py"}.items()
    }
    report = project.convert({**MODEL, **files, "d.py": "x = 1  # paddlify: skp\n"})
    assert {name: project.text(name) for name in files} == files
    assert project.places(report) == [*(("SRC004", name, None) for name in files), ("SRC006", "d.py", 1)]


def test_standard_input(project):
    result = project.run("convert", "-", input="import torch\ntorch.nope\n", cwd=project.root)
    assert (result.returncode, result.stdout.splitlines()[0]) == (1, RT.strip())
    assert result.stderr.startswith("stdin.py:2:1: error[API001]")
    result = project.run("convert", "-", "--stdin-filename", "env/requirements.txt", input="torch\n", cwd=project.root)
    assert result.stdout == "paddlepaddle==3.3.1\n"
    assert project.run("scan", "-", "--stdin-filename", "a/b.py", input="(", cwd=project.root).stdout.startswith(
        "a/b.py:1:1"
    )
    assert os.listdir(project.root) == ["src"]


def test_one_file_to_one_file(project):
    project.write(MODEL)
    source, target = project.src / "model.py", project.out / "new.py"
    source.chmod(0o755)
    assert project.run("convert", source, "-o", "-").stdout == RT
    for _ in range(2):
        assert project.run("convert", source, "-o", target).returncode == 0
    assert (project.snapshot(project.out), target.stat().st_mode & 0o777) == ({"new.py": RT.encode()}, 0o755)
    target.write_text("mine")
    for refused in (target, source):
        assert "exists and differs" in project.run("convert", source, "-o", refused).stderr
    assert (target.read_text(), source.read_text()) == ("mine", MODEL["model.py"])
    assert "need a folder" in project.run("convert", source, "-o", "-", "--bundle").stderr


def test_in_place(project):
    project.write({**MODEL, "data.txt": "", ".gitignore": "junk.py", "junk.py": "import torch\n"})
    (project.src / "link.py").symlink_to("model.py")
    assert "no git work tree" in project.run("convert", project.src, "--in-place").stderr
    project.commit()
    for name in ("data.txt", "untracked.txt"):
        project.write({name: "dirty"})
        result = project.run("convert", project.src, "--in-place")
        assert (result.returncode, f"not committed: {name}" in result.stderr) == (2, True)
        project.commit()
    project.convert()
    assert project.run("convert", project.src, "--in-place").returncode == 0
    assert project.git("status", "--porcelain").splitlines() == [" M model.py", "?? _paddlify/", "?? requirements.txt"]
    in_place = project.snapshot(project.src)
    assert all(
        in_place[name] == data
        for name, data in project.snapshot(project.out).items()
        if ".base" not in name and "manifest" not in name
    )
    assert in_place["junk.py"] == b"import torch\n"
    project.commit()
    assert project.run("convert", "--in-place", cwd=project.src).returncode == 0
    assert project.git("status", "--porcelain") == ""


def test_in_place_changes_nothing_that_git_lacks(project):
    project.write(
        {
            "model.py": "import torch, local\n",
            "one.py": "import torch\n",
            ".gitignore": "local.py",
            "local.py": "import torch\n",
        }
    )
    project.commit()
    for source in (project.src, project.src / "local.py"):
        assert "git ignores these: local.py" in project.run("convert", source, "--in-place").stderr
    assert project.run("convert", "one.py", "--in-place", cwd=project.src).returncode == 0
    assert project.git("status", "--porcelain") == " M one.py\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("c", "convert check completion"),
        ("convert --in", "--in-place"),
        ("scan --no", "--no-respect-gitignore"),
        ("scan src --output-format s", "sarif"),
        ("completion z", "zsh"),
        ("weights --sk", "--skip-objects"),
        ("convert -o ", ""),
    ],
)
def test_completion_in_bash(project, line, expected):
    script = 'eval "$(paddlify completion bash)"; COMP_WORDS=(paddlify "$@"); COMP_CWORD=$#'
    script += '; _paddlify; echo "${COMPREPLY[*]}"'
    variables = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(project.executable), os.environ["PATH"]])}
    result = subprocess.run(
        ["bash", "-c", script, "-", *line.split(" ")], env=variables, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr) == (expected + "\n", "")


def test_the_command_line_of_paconvert(project):
    project.write({"model.py": "import torch\ntorch.nope\n", "test_1.py": "(", "old/a.py": "("})
    arguments = [
        "-i",
        "src",
        "-e",
        r"test_\d+\.py$,src/old",
        "--log_dir=run.log",
        "--show_unsupport_api",
        "--no_format",
    ]
    result = project.run(*arguments, "--log_level", "INFO", "--exclude_packages", "timm", cwd=project.root)
    assert (result.returncode, result.stdout) == (1, "")
    assert "running as: paddlify convert src --exclude-regex" in result.stderr
    assert sorted(os.listdir(project.root / "paddle_project")) == ["_paddlify", "model.py", "requirements.txt"]
    assert "1  manual   torch.nope\n" in (project.root / "run.log").read_text()

    project.run("--in_dir", "src/model.py", "--out_dir", "one.py", cwd=project.root)
    assert (project.root / "one.py").read_text().startswith(RT)
    result = project.run("--run_check")
    assert (result.returncode, "`paddlify check --rules`" in result.stderr) == (2, True)
    assert project.run("-V").stdout == project.run("--version").stdout != ""
