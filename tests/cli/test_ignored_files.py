""".gitignore."""

import random
import shutil

MODEL = {"model.py": "import torch\n"}


def copied(project):
    return {name for name in project.snapshot(project.out) if not name.startswith(("_paddlify", "requirements.txt"))}


def test_ignored_files_are_left_out_and_named(project):
    files = {**MODEL, ".gitignore": b"\xef\xbb\xbf*.pt\r\n!keep.pt\r\n/build/\r\n", "keep.pt": "", "x/build/a": ""}
    ignored = {"a.pt": "", "x/b.pt": "", "build/lib/model.py": "("}
    report = project.convert(files | ignored)
    assert copied(project) == set(files)
    assert project.places(report) == [("SRC004", "a.pt", None), ("SRC004", "build", None)]
    assert "with 1 other: git ignores `*.pt`" in report["diagnostics"][0]["message"]
    project.convert({}, "--no-respect-gitignore", status=1)
    assert copied(project) == {*files, *ignored}


def test_the_main_requirements_are_never_ignored(project):
    project.convert({**MODEL, ".gitignore": "*.txt", "requirements.txt": "numpy\n"})
    assert project.text("requirements.txt").startswith("numpy\n")


def test_tracked_files_are_never_ignored(project):
    project.write({**MODEL, "lib/deep/tracked.txt": ""})
    project.commit()
    project.convert({".gitignore": "lib/\n", "lib/deep/built.txt": ""})
    assert copied(project) == {"model.py", ".gitignore", "lib/deep/tracked.txt"}


def test_ignored_modules_that_are_imported_stay(project):
    files = {
        ".gitignore": "data/\n_version.py\nscratch.py\n",
        "model.py": "from data.loading import load\n",
        "data/loading.py": "import torch\nfrom pkg import _version\n",
        "pkg/_version.py": "",
    }
    report = project.convert({**files, "data/images/1.png": "", "scratch.py": "("})
    assert copied(project) == set(files)
    assert project.read("data/loading.py").startswith("import paddlify_rt as rt\n")
    assert [each["path"] for each in report["diagnostics"]] == ["data/images", "scratch.py"]


def test_the_rules_of_the_repository_around_the_input(project):
    project.write({".gitignore": "*.log\nvendor/\n", "app/a.log": "", "app/b": "", "vendor/x/c.log": ""})
    project.commit()
    repository = project.src
    for folder, expected in (("app", {"b"}), ("vendor/x", {"c.log"})):
        project.src = repository / folder
        project.convert()
        assert copied(project) == expected


def test_patterns_mean_what_they_do_to_git(project):
    rng = random.Random(0)
    names = ["a", "b", "ab", "a.x", "#c", "d e"]
    parts = ["a", "b", "*", "**", "a*", "*.x", "?", "[a-b]", "[!a]", "\\#c", "#c", "d e", "a "]

    def pattern():
        body = "/".join(rng.choices(parts, k=rng.randint(1, 3)))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + body + rng.choice(["", "", "/"])

    for case in range(150):
        folders = [f"{case}", f"{case}/a", f"{case}/a/b", f"{case}/ab"]
        project.write(
            {f"{folder}/.gitignore": "\n".join(pattern() for _ in range(3)).encode() for folder in folders[:2]}
        )
        project.write(
            {f"{folder}/{name}": "" for folder in folders for name in names if f"{folder}/{name}" not in folders}
        )
    project.git("init")
    expected = set(project.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])
    shutil.rmtree(project.src / ".git")
    project.convert()
    assert copied(project) == expected
    assert 0.3 < len(expected) / len(project.snapshot(project.src)) < 0.9
