"""torch's names in shell scripts, configuration files and strings."""

import subprocess

import pytest

RUN = "python -m paddlify_rt.distributed.run"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("torchrun --nproc_per_node=2 a.py", f"{RUN} --nproc_per_node=2 a.py"),
        ("A=1 torchrun \\\r\n  a.py", f"A=1 {RUN} \\\r\n  a.py"),
        ("cd x && srun --label $ENV/bin/torchrun $ARGS|tee", f"cd x && srun --label $ENV/bin/{RUN} $ARGS|tee"),
        ('bash -c "torchrun a.py"', f'bash -c "{RUN} a.py"'),
        ('CMD="torchrun --standalone"', f'CMD="{RUN} --standalone"'),
        ("GO=${GO:-torchrun}", f"GO=${{GO:-{RUN}}}"),
        ("python3 a.py; torchrun a.py", "python3 a.py; python3 -m paddlify_rt.distributed.run a.py"),
        ("python -m torch.distributed.launch a.py", "python -m paddlify_rt.distributed.launch a.py"),
        ("python a.py opt._target_=torch.optim.SGD", "python a.py opt._target_=paddlify_rt.optim.SGD"),
        ('pip install "torch @ (x)/torchrun --a" b', 'pip install "paddlepaddle==3.3.1" b'),
        ("pip3 install -r torch torch==2.1 x", "pip3 install -r torch paddlepaddle==3.3.1 x"),
        (
            "uv pip install torch -i https://example.org/pytorch/whl/cpu",
            "uv pip install paddlepaddle==3.3.1 --extra-index-url https://example.org/pytorch/whl/cpu",
        ),
        ("# torchrun a.py\necho torchrun is done; ./my_torchrun a.py torchrun.log; cp torch.pt x", None),
        ("torchrun a.py  # paddlify: skip", None),
    ],
)
def test_shell_lines(project, before, after):
    report = project.convert({"run.sh": before.encode()})
    assert (project.text("run.sh"), report["diagnostics"]) == (after or before, [])


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("command -v torchrun || exit", "CFG001"),
        ("python a.py --launcher torchrun --fast", "CFG001"),
        ('echo "torchrun --standalone a.py" | sh', "CFG001"),
        ('GO=torchrun; "$GO" a.py', "CFG001"),
        ('python -c "import torch; print(1)"', "CFG001"),
        ("pip install torchvision", "DEP003"),
        ("conda install -c pytorch pytorch=2", "DEP003"),
    ],
)
def test_shell_lines_that_are_only_reported(project, line, code):
    report = project.convert({"run.sh": line})
    assert (project.text("run.sh"), project.places(report)) == (line, [(code, "run.sh", 1)])


def test_commands_in_other_files(project):
    files = {
        "Makefile": "a:\n\t@{} --nnodes $(N) a.py\n",
        "Dockerfile.gpu": "RUN {} a.py\n",
        "job": "#!/bin/bash\n#SBATCH -N 2\n{} a.py\n",
        ".github/workflows/a.yml": "steps:\n  - name: torchrun a.py\n    run: {} a.py\n",
    }
    project.convert(
        {name: text.format("torchrun") for name, text in files.items()} | {"Dockerfile": 'CMD ["torchrun", "a.py"]'}
    )
    assert {name: project.text(name) for name in files} == {name: text.format(RUN) for name, text in files.items()}
    assert project.text("Dockerfile") == 'CMD ["python", "-m", "paddlify_rt.distributed.run", "a.py"]'


def test_an_unquoted_assignment_stays_one_assignment(project):
    project.convert({"run.sh": "GO=torchrun\nprintf '%s,' $GO\n"})
    words = subprocess.run(["sh", project.out / "run.sh"], capture_output=True, text=True).stdout
    assert words == "python,-m,paddlify_rt.distributed.run,"


def test_names_that_are_imported_convert(project):
    files = {
        "a.yaml": "optimizer:\n  _target_: {0}.optim.Adam  # torch.optim.SGD\nact: !new:{0}.nn.ReLU\n"
        "loss: {{class_path: '{0}.nn.L1Loss'}}\nb: !!python/name:{0}.nn.GELU\n"
        "file: torch.tar.gz\nnote: see torch.nn.GELU\n",
        "a.json": '{{"x":{{"_target_":"{0}.nn.Linear"}}}}',
        "a.toml": '_target_ = "{0}.optim.SGD"\n',
        "a.py": 'a = {{"_target_": "{0}.optim.SGD"}}, dict(class_path="{0}.nn.ReLU")\n'
        'class B:\n    _target_: str = "{0}.optim.Adam"\n'
        'import pydoc\npydoc.locate("{0}.nn.GELU")\nrun(["python", "-m", "{0}.distributed.run"])\n'
        'print("torch.nn.GELU", x == "torch.nn.GELU", dtype="torch.float32")\n',
    }
    report = project.convert({name: text.format("torch") for name, text in files.items()})
    assert {name: project.text(name) for name in files} == {
        name: text.format("paddlify_rt") for name, text in files.items()
    }
    assert report["diagnostics"] == []
    assert "paddlify_rt" in project.text("requirements.txt")


def test_other_names_are_reported(project):
    files = {
        "a.yaml": "a:\n  _target_: torch.nn.Absent\nb:\n  _target_: torchvision.models.resnet18\nc: torch.optim.Adam\n"
        "d: torch.optim.Adam  # paddlify: skip\n",
        "a.py": 'OPTIMIZER = "torch.optim.Adam"\nos.system(f"torchrun --nproc {n} a.py")\n',
    }
    report = project.convert(files, status=1)
    assert project.places(report) == [
        ("CFG001", "a.py", 1),
        ("CFG001", "a.py", 2),
        ("API001", "a.yaml", 2),
        ("DEP001", "a.yaml", 4),
        ("CFG001", "a.yaml", 5),
    ]
    assert project.text("a.py") == files["a.py"]
