"""Fixtures that drive the paddlify executable as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PADDLIFY = str(Path(os.environ.get("PADDLIFY", ROOT / "build/bin/paddlify")).resolve())


class Project:
    """An input folder, and the output folder beside it."""

    executable = PADDLIFY

    def __init__(self, root):
        self.root, self.src, self.out = root, root / "src", root / "out"
        self.src.mkdir()

    def write(self, files, under=None):
        for name, content in files.items():
            path = (under or self.src) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content)

    def run(self, *arguments, **options):
        command = [PADDLIFY, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, **options)

    def convert(self, files=None, *arguments, status=0):
        """Returns the JSON report, or the error message if the run is expected to fail."""
        self.write(files or {})
        result = self.run("convert", self.src, "-o", self.out, "--output-format", "json", *arguments)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stderr if status == 2 else json.loads(result.stdout)

    def read(self, name):
        """A converted file, once CPython has agreed that it compiles."""
        content = (self.out / name).read_bytes()
        compile(content, name, "exec")
        return content.decode()

    def text(self, name):
        return (self.out / name).read_bytes().decode()

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "core.excludesFile="]
        command = ["git", *identity, "-c", "commit.gpgSign=false", *arguments]
        return subprocess.run(command, cwd=self.src, check=True, capture_output=True, text=True).stdout

    def commit(self):
        for arguments in (["init"], ["add", "--all"], ["commit", "--message", "state"]):
            self.git(*arguments)

    @staticmethod
    def places(report):
        return [(each["code"], each["path"], each["line"]) for each in report["diagnostics"]]

    def snapshot(self, folder):
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def python(self, *arguments, cwd=None, **environment):
        command = [sys.executable, "-B", *map(str, arguments)]
        env = {**os.environ, **environment}
        result = subprocess.run(command, cwd=cwd or self.out, env=env, capture_output=True, text=True, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def repository():
    return ROOT


@pytest.fixture
def converted(project):
    """Converts one file of a project that uses torch, and returns its text."""

    def convert(source, *arguments, status=0):
        project.convert({"main.py": source, "other.py": "import torch\n"}, *arguments, status=status)
        return project.read("main.py")

    return convert
