"""Following upstream: hand edits in the output meet changes in the input."""

import base64
import hashlib
import json
import os
import random
import shutil

import pytest

MODEL = {"model.py": "import torch\n"}
LINES = "import torch\na = 1\nb = 2\nc = 3\nd = torch.ones(1)\n"


def edit(project, name, old, new):
    text = project.text(name)
    assert old in text
    (project.out / name).write_text(text.replace(old, new))


def test_converting_again_updates_ours_and_keeps_theirs(project):
    project.convert({**MODEL, "old/gone.py": "", "fixed.py": "x = 1\n", "swap/a": ""})
    project.write({"old/weights.pt": "precious", "fixed.py": "x = 2\n"}, under=project.out)
    shutil.rmtree(project.src / "old")
    shutil.rmtree(project.src / "swap")
    report = project.convert({"model.py": "import torch as t\n", "swap": "now a file"})
    assert project.places(report) == [("OUT001", "fixed.py", None)]
    assert project.read("model.py") == "import paddlify_rt as t\n"
    assert project.read("fixed.py") == "x = 2\n"
    assert project.snapshot(project.out / "old") == {"weights.pt": b"precious"}
    assert (project.out / "swap").read_text() == "now a file"


@pytest.mark.parametrize("name", ["model.py", "notes/README.md"])
def test_edits_are_merged_run_after_run(project, name):
    project.convert({name: LINES})
    edit(project, name, "a = 1", "a = 'mine'")
    (project.out / name).chmod(0o755)
    for call in ("zeros", "rand"):
        report = project.convert({name: LINES.replace("ones", call)})
        assert project.places(report) == [("OUT001", name, None)]
        assert "a = 'mine'\n" in project.text(name) and f".{call}(1)\n" in project.text(name)
    assert (project.out / name).stat().st_mode & 0o777 == 0o755
    assert len(os.listdir(project.out / "_paddlify/.base")) <= 2


def test_a_conflict_keeps_both_and_is_reported_until_it_is_resolved(project):
    project.convert({"model.py": LINES, "other.py": ""})
    edit(project, "model.py", "a = 1", "a = 'mine'")
    upstream = {"model.py": LINES.replace("a = 1", "a = 'theirs'").replace("ones", "rand"), "other.py": "new = 1\n"}
    marked = "<<<<<<< your edits\na = 'mine'\n||||||| last conversion\na = 1\n"
    marked += "=======\na = 'theirs'\n>>>>>>> new conversion\n"
    for _ in range(2):
        assert project.places(project.convert(upstream, status=1)) == [("OUT002", "model.py", 2)]
        assert project.text("model.py") == f"import paddlify_rt as rt\n{marked}b = 2\nc = 3\nd = rt.rand(1)\n"
    assert project.text("other.py") == "new = 1\n"
    edit(project, "model.py", marked, "a = 'both'\n")
    project.convert({"model.py": upstream["model.py"].replace("rand", "randn")})
    assert project.read("model.py") == "import paddlify_rt as rt\na = 'both'\nb = 2\nc = 3\nd = rt.randn(1)\n"


def notebook(source):
    return json.dumps({"cells": [{"cell_type": "code", "source": [source]}]}, indent=1).encode()


@pytest.mark.parametrize(
    ("name", "first", "mine", "second"),
    [
        ("w.bin", b"\0a", b"\0mine", b"\0b"),
        ("added.py", None, b"mine = 1\n", b"theirs = 1\n"),
        ("a.ipynb", notebook("a"), notebook("mine"), notebook("b")),
    ],
    ids=["binary", "added on both sides", "notebook"],
)
def test_what_cannot_be_merged_goes_beside(project, name, first, mine, second):
    project.convert({**MODEL, name: first} if first else MODEL)
    project.write({name: mine}, under=project.out)
    for _ in range(2):
        assert project.places(project.convert({name: second}, status=1)) == [("OUT002", name, None)]
    assert project.snapshot(project.out).items() >= {name: mine, name + ".paddlify-new": second}.items()
    (project.out / f"{name}.paddlify-new").unlink()
    project.convert()
    assert (project.out / name).read_bytes() == mine


@pytest.mark.parametrize("trouble", ["no git", "no base", "damaged base"])
def test_without_the_means_to_merge_nothing_is_lost(project, monkeypatch, trouble):
    project.convert({"model.py": LINES})
    edit(project, "model.py", "a = 1", "a = 'mine'")
    mine = project.text("model.py")
    if trouble == "no git":
        monkeypatch.setenv("PATH", str(project.root))
    for base in (project.out / "_paddlify/.base").iterdir() if trouble != "no git" else ():
        base.unlink() if trouble == "no base" else base.write_text(mine)
    project.convert({"model.py": LINES.replace("ones", "rand")}, status=1)
    assert project.text("model.py") == mine
    assert "rt.rand" in project.text("model.py.paddlify-new")


def test_files_on_one_side_only(project):
    project.convert({"edited.py": "a = 1\n", "deleted.py": ""})
    edit(project, "edited.py", "1", "2")
    (project.src / "edited.py").unlink()
    (project.out / "deleted.py").unlink()
    assert project.places(project.convert()) == [("OUT003", "deleted.py", None), ("OUT003", "edited.py", None)]
    assert (project.text("edited.py"), project.text("deleted.py")) == ("a = 2\n", "")


def test_no_line_that_the_user_wrote_is_ever_lost(project):
    rng = random.Random(0)
    upstream = {
        f"m{n}.py": ["import torch\n", *(f"v{line} = torch.ones({line})\n" for line in range(12))] for n in range(12)
    }
    written = {name: [] for name in upstream}
    for turn in range(5):
        project.write({name: "".join(lines) for name, lines in upstream.items()})
        assert project.run("convert", project.src, "-o", project.out).returncode in (0, 1)
        for name, lines in upstream.items():
            output = project.text(name).splitlines(keepends=True)
            assert set(written[name]) <= set(output)
            assert {line for line in lines if line.startswith("theirs")} <= set(output)
            written[name].append(f"mine{turn} = 1\n")
            output.insert(rng.randrange(len(output) + 1), written[name][-1])
            (project.out / name).write_text("".join(output))
            at = rng.randrange(1, len(lines))
            lines[at : at + rng.randint(0, 2)] = [f"theirs{turn} = 1\n"]


def test_nothing_is_written_or_removed_through_a_link(project):
    project.convert({"data/a.txt": "1"})
    (project.out / "data").rename(project.root / "moved")
    (project.out / "data").symlink_to(project.root / "moved")
    assert "data" in project.convert({"data/b.txt": "2"}, status=2)
    project.convert({}, "--exclude", "data")
    assert project.snapshot(project.root / "moved") == {"a.txt": b"1"}


def test_a_damaged_manifest_is_refused(project):
    project.convert(MODEL)
    (project.out / "_paddlify/manifest.json").write_text(json.dumps({"version": 1, "entries": {"../src": "folder"}}))
    assert "manifest.json" in project.convert(status=2)


def test_an_output_of_format_1_is_merged_into(project):
    """Written out by hand, so that a change of the format shows here."""
    base = b"a = 1\nb = 2\nc = 3\n"
    digest = base64.urlsafe_b64encode(hashlib.sha256(base).digest()).rstrip(b"=").decode()
    entries = {"_paddlify": "folder", "%C3%A9.py": f"file:{digest}"}
    manifest = json.dumps({"version": 1, "entries": entries, "modes": {"%C3%A9.py": 0o755}})
    files = {"_paddlify/manifest.json": manifest, f"_paddlify/.base/{digest}": base, "é.py": base.replace(b"1", b"7")}
    project.write(files, under=project.out)
    project.convert({"é.py": base.replace(b"3", b"9")})
    assert project.text("é.py") == "a = 7\nb = 2\nc = 9\n"
