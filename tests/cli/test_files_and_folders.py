"""Odd files, broken files, and the safety of the output folder."""

import json
import os
import random
import subprocess

import pytest

MODEL = {"model.py": "import torch\n"}


@pytest.mark.parametrize(
    "template",
    [
        b"\xef\xbb\xbfimport %s\n%s.ones(1)\n",
        b"import %s\r\nif x:\r\n\t%s.ones(1) \\\r\n\t+ 1\r\n",
        b"import %s\rif x:\r  %s.ones(1)\r",
        b"# coding: latin-1\nimport %s\ncaf\xe9 = '\xe9\xff' + %s.ones(1)  # \xe9\n",
        b"# coding: shift_jis\nimport %s\nx = '\x95\x5c', %s.ones(1)\n",
        b"import %s\n\x0c\nx = %s.ones(1)",
        b"import %s\ndef f(): return a, *([%s.pi] * 4)\n",
        b"import %s\ndef f(): return *[None] * 3, *%s.ones(1)\n",
        b"import %s\nh, *r = %s.pi, *[]\n",
        b"import %s\nif x:\n    y = (%s.\n  pi +\n# comment\n 1)\n",
        b"import %s\ndef f[T: int = int](x=%s.pi): pass\n",
        b"import %s\ntype Alias[T = int] = %s.Tensor\n",
        b'import %s\nx = t"{%s.pi}" + f"{d["k"]!r:{w}}" + f"\\N{DASH}"\n',
        b"import %s\nmatch x:\n    case %s.Tensor(a=b) | [c, *d] as e: print >>f, match\n",
    ],
)
def test_only_the_edited_bytes_change(project, template):
    project.convert({"main.py": template % (b"torch", b"torch")})
    assert (project.out / "main.py").read_bytes() == template % (b"paddlify_rt as rt", b"rt")


def test_added_lines_use_the_files_line_ending(project):
    project.convert({**MODEL, "main.py": b"\xef\xbb\xbfx += x.max()\r\n"})
    expected = b"\xef\xbb\xbfimport paddlify_rt as rt\r\n_paddlify_semantics = True\r\nx += rt.max(x)\r\n"
    assert (project.out / "main.py").read_bytes() == expected


@pytest.mark.parametrize(
    ("broken", "line"),
    [
        (b"def f(:\n    pass\n", 3),
        (b"x = 1\ny = 'open\n", 4),
        (b"def f():\n    a = 1\n    b = = 2\n    return a\n", 5),
        (b"class A:\n    def f(self):\n        x = 1\n\n    def g(self)\n        return 2\n", 7),
        (b"if x:\npass\n", 4),
        (b"x = 1\n  y = 2\n", 4),
        (b'print "old"\n', 3),
        (b"f(a=1,\n  b)\n", 4),
        (b"x = 1\0\n", 3),
        (b"x = " + b"(" * 100_000, 3),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_copied_and_stops_nothing(project, broken, line):
    source = b"import torch\n\n" + broken
    report = project.convert({**MODEL, "broken.py": source}, status=1)
    assert [(d["code"], d["path"], d["line"]) for d in report["diagnostics"]] == [("SRC001", "broken.py", line)]
    assert (project.out / "broken.py").read_bytes() == source
    assert project.read("model.py") == "import paddlify_rt as rt\n"


def test_deep_nesting_needs_no_stack(project):
    aliases = "".join(f"v{n + 1} = v{n}\n" for n in range(20_000))
    source = f"import torch\nx = ({'a + ' * 50_000}torch.pi).max()\ny = a{'.b()' * 20_000}\n{aliases}v20000.max()\n"
    project.convert({"main.py": source.encode()})
    text = (project.out / "main.py").read_text()
    assert "a + rt.pi)\n" in text
    assert text.endswith("rt.max(v20000)\n")


def test_damaged_sources_never_crash_the_converter_or_stop_compiling(project):
    rng = random.Random(0)
    seed = b"import torch, torch.no as no\nfrom torch import (a,  # c\n nn)\n@torch.no\ndef f(x: torch.Tensor, *k):\n"
    seed += b"    x += (x\n  .max(1), f'{x.min()=:>{torch.nope}}')\n    return torch.tanh(input=x.split(*k)), x.max\n"
    files = {}
    for n in range(1500):
        text = bytearray(seed)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 3)] = rng.choice([b"", *(bytes([c]) for c in b"()[]{}'\"\\\n #:;,.*=@\xff")])
        files[f"m{n}.py"] = bytes(text)
    project.convert(files, status=1)
    still_valid = 0
    for name, source in files.items():
        try:
            compile(source, name, "exec")
        except (SyntaxError, ValueError):
            continue
        text = (project.out / name).read_bytes()
        compile(text, name, "exec")
        assert text != source
        still_valid += 1
    assert still_valid > 50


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


def test_converting_again_updates_ours_and_keeps_theirs(project):
    project.convert({**MODEL, "old/gone.py": "", "fixed.py": "x = 1\n", "swap/a": ""})
    project.write({"old/weights.pt": "precious", "fixed.py": "x = 2\n"}, under=project.out)
    (project.src / "old/gone.py").unlink()
    (project.src / "old").rmdir()
    (project.src / "swap/a").unlink()
    (project.src / "swap").rmdir()
    report = project.convert({"model.py": "import torch as t\n", "swap": "now a file"})
    assert [(each["code"], each["path"]) for each in report["diagnostics"]] == [("OUT001", "fixed.py")]
    assert project.read("model.py") == "import paddlify_rt as t\n"
    assert project.read("fixed.py") == "x = 2\n"
    assert project.snapshot(project.out / "old") == {"weights.pt": b"precious"}
    assert (project.out / "swap").read_text() == "now a file"


@pytest.mark.parametrize("name", ["model.py", "new.py"])
def test_a_conflict_changes_nothing(project, name):
    project.convert(MODEL)
    project.write({name: "by hand"}, under=project.out)
    before = project.snapshot(project.out)
    assert name in project.convert({name: "x = 1\n", "another.py": ""}, status=2)
    assert project.snapshot(project.out) == before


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
