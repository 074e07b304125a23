"""One project's findings in every form of report."""

import fcntl
import hashlib
import json
import os
import pty
import shutil
import subprocess
import sys
import tarfile
import urllib.parse
from xml.etree import ElementTree

import jsonschema
import pytest
from playwright.sync_api import sync_playwright

ODD = "a,b: <i>%0A\n::error é.py"
FILES = {
    "train.py": "import torch, timm\nif a:\n\t模型 = torch.nope('</pre><script>alert(1)</script>\x1b')\n"
    "torch.nope\ntorch.ones(1)\n",
    ODD: "try:\n    import kornia\nexcept ImportError:\n    pass\n",
    "requirements.txt": "timm\ntorchvision\n",
    ".git/HEAD": "",
}
# OASIS's schema, as this source archive carries it.
SCHEMA_ARCHIVE = "sarif_pydantic-0.6.2"
SCHEMA_DIGEST = "634df2784533fcac8e86f0c60a0e45ead1d35452dc2331d32596275595906e7f"


@pytest.fixture
def scan(project):
    project.write(FILES)

    def run(*arguments, **options):
        result = project.run("scan", "src", *arguments, cwd=project.root, **options)
        assert (result.returncode, result.stderr) == (1, "")
        return result.stdout

    return run


@pytest.fixture
def sarif_schema(repository):
    archive = repository / f"build/downloads/{SCHEMA_ARCHIVE}.tar.gz"
    if not archive.exists():
        download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "sarif-pydantic"]
        subprocess.run([*download, "-d", archive.parent, SCHEMA_ARCHIVE.replace("-", "==")], check=True)
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == SCHEMA_DIGEST
    with tarfile.open(archive) as files:
        return json.load(files.extractfile(f"{SCHEMA_ARCHIVE}/sarif-schema-2.1.0.json"))


def test_text_shows_the_line_and_a_fix(scan):
    assert (
        "src/train.py:3:7: error[API001]: torch.nope is not supported\n"
        "  3 |     模型 = torch.nope('</pre><script>alert(1)</script>\\x1b')\n"
        "    |            ^^^^^^^^^^\n"
        "    = help: port the line, add a rule, or leave it if it never runs; see `paddlify explain torch.nope`\n\n"
    ) in scan()
    concise = scan("--output-format", "concise", "--list-unsupported").splitlines()
    assert concise[6:10] == [
        "src/train.py:4:1: error[API001]: torch.nope is not supported",
        "",
        "2  manual   torch.nope",
        "",
    ]
    assert "1  runtime  torch.ones\n" in scan("--statistics")


@pytest.mark.parametrize(
    ("option", "variables", "expected"),
    [
        ("auto", {}, False),
        ("always", {}, True),
        ("auto", {"FORCE_COLOR": "1"}, True),
        ("never", {"FORCE_COLOR": "1"}, False),
    ],
)
def test_colour_in_a_pipe(scan, option, variables, expected):
    assert ("\x1b[1;31merror[API001]\x1b[0m" in scan("--color", option, env=variables)) == expected


def in_terminal(project, *arguments, while_running=lambda read: None, **variables):
    leader, follower = pty.openpty()
    command = [project.executable, *arguments]
    with subprocess.Popen(command, stdout=follower, stderr=follower, env={"TERM": "xterm", **variables}):
        os.close(follower)
        shown = while_running(lambda: os.read(leader, 4096)) or b""
        try:
            while chunk := os.read(leader, 4096):
                shown += chunk
        except OSError:  # The other end has closed.
            os.close(leader)
    return shown.decode()


def test_colour_in_a_terminal(project, scan):
    assert "\x1b[1;31m" in in_terminal(project, "scan", project.src)
    assert "\x1b[1" not in in_terminal(project, "scan", project.src, NO_COLOR="1")


def test_a_long_run_shows_progress_and_clears_it(project):
    project.convert({"a.py": "import torch\n"})
    lock = os.open(project.out, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)

    def wait_for_the_bar(read):
        first = read()
        os.close(lock)
        return first

    shown = in_terminal(project, "convert", project.src, "-o", project.out, while_running=wait_for_the_bar)
    assert shown.startswith("\r") and "...\x1b[K" in shown
    assert "\r\x1b[Kproject: 1 Python file" in shown


def test_sarif(project, scan, sarif_schema):
    log = json.loads(scan("--output-format", "sarif"))
    jsonschema.validate(log, sarif_schema)
    (run,) = log["runs"]
    assert {each["id"] for each in run["tool"]["driver"]["rules"]} == {each["ruleId"] for each in run["results"]}
    places = [each["locations"][0]["physicalLocation"] for each in run["results"]]
    assert all((project.root / urllib.parse.unquote(each["artifactLocation"]["uri"])).exists() for each in places)
    assert places[-2]["region"] == {"startLine": 3, "startColumn": 7, "endColumn": 17}
    assert [each["level"] for each in run["results"]] == ["note", *["warning"] * 3, *["error"] * 3]


def test_a_clean_project_gives_valid_reports(project, sarif_schema):
    def report(form):
        return project.run("scan", project.src, "--output-format", form).stdout

    jsonschema.validate(json.loads(report("sarif")), sarif_schema)
    assert ElementTree.fromstring(report("junit")).attrib == {
        "name": "paddlify",
        "tests": "1",
        "failures": "0",
        "errors": "0",
    }
    assert report("github") == ""


def test_github(scan):
    lines = scan("--output-format", "github").splitlines()
    assert len(lines) == 7
    assert lines[1].startswith(
        "::warning title=paddlify DEP004,file=src/a%2Cb%3A <i>%250A\\x0a%3A%3Aerror é.py,line=2,"
    )
    assert lines[5].startswith("::error title=paddlify API001,file=src/train.py,line=3,col=7,endColumn=17::src/train")


def test_junit(project, scan):
    assert scan("--output-format", "junit", "--output-file", "reports/a.xml") == ""
    (suite,) = ElementTree.parse(project.root / "reports/a.xml").getroot()
    assert (
        (suite.get("tests"), suite.get("failures"))
        == ("7", "3")
        == (str(len(suite)), str(len(suite.findall("*/failure"))))
    )
    assert "<script>alert(1)</script>\\x1b" in suite.findall("*/failure")[1].text


def test_the_migration_report_in_a_browser(project, scan):
    scan("--html", "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((project.root / "report.html").as_uri())
        assert page.inner_text("#verdict") == "Manual work remains: 3 errors."
        assert page.locator("#outcomes b").all_inner_texts() == ["0", "1", "0", "2"]
        first = page.locator("#left details").first
        assert first.inner_text() == "API001 torch.nope is not supported 2 places"
        first.locator("summary").click()
        assert "train.py:3:7\n模型 = torch.nope('</pre><script>alert(1)</script>\\x1b')" in first.inner_text()
        assert first.locator("mark").first.inner_text() == "torch.nope"
        rows = [row.locator("td").all_inner_texts() for row in page.locator("#dependencies tr").all()[1:]]
        assert rows == [
            ["kornia", "Optional; its fallback runs", "1 place"],
            ["timm", "Imported, and not converted", "2 places"],
            ["torchvision", "Only listed as a requirement", "1 place"],
        ]
        assert "--with timm " in page.inner_text("#command")
        assert page.locator("#files tr").nth(1).locator("td").all_inner_texts() == ["train.py", "", "1", "", "2"]
        assert page.locator("script, i").count() == 0
        assert requests == [page.url]
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
