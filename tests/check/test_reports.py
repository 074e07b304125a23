"""One fault in every form of report. The page is read by a real browser."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from harness import checking, tools
from harness.checking import Pair

pytestmark = pytest.mark.xdist_group("check-reports")
# Text that each format must keep as text.
ODD = "</td><script>document.title = 'run'</script> 100% ]]> \x1b[2J ##[error]"
NAME = "a,b <i>.py"
PROGRAM = f"""
    import torch

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)

        def forward(self, x):
            h = self.first(x).max(dim=0).values  # {ODD}
            return self.second(h)

    net = Net()
    for _ in range(6):
        net(torch.randn(3, 3)).square().sum().backward()
"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    pair = Pair(tmp_path_factory.mktemp("reports"), {NAME: PROGRAM})
    pair.mutate("dim=0", "dim=1", NAME)
    files = [f"--{kind}=reports/check.{kind}" for kind in ("html", "json", "junit")]
    command = [tools.PADDLIFY, "check", "src", "out", *checking.TORCH, *files, "--output-format=github", "--", NAME]
    done = tools.run(command, cwd=pair.folder, accept=(1,))
    return pair.folder / "reports", done


def test_json(reports):
    report = json.loads((reports[0] / "check.json").read_text())
    finding = report["cases"][0]["finding"]
    assert (report["version"], report["passed"], finding["step"], finding["module"]) == (1, False, 1, "Net")
    assert (finding["original"]["line"], finding["converted"]["path"]) == (9, f"out/{NAME}")
    assert finding["original"]["code"].endswith(ODD) and "rt.max(" in finding["converted"]["code"]
    assert finding["rules"] == ["torch.Tensor.max"] and len(finding["difference"]["index"]) == 1


def test_junit(reports):
    suite = ElementTree.parse(reports[0] / "check.junit").getroot()[0]
    assert (suite.get("tests"), suite.get("failures"), suite[0].get("line")) == ("1", "1", "9")
    assert ODD.replace("\x1b", "\\x1b") in suite[0].find("failure").text


def test_github_annotation_text_and_progress(reports):
    first, *text, resume, annotation = reports[1].stdout.splitlines()
    assert resume == f"::{first.removeprefix('::stop-commands::')}::"
    assert text[0].startswith("FAULT: ") and f"  original   src/{NAME}:9" in text
    assert ",file=src/a%2Cb <i>.py,line=9::" in annotation and annotation.startswith("::error title=")
    assert "100%25" in annotation and "\x1b" not in reports[1].stdout
    assert reports[1].stderr.startswith("Running the original on torch\n")


def test_page_in_a_browser(reports):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto((reports[0] / "check.html").as_uri())
        assert (len(requests), messages, page.title()) == (1, [], "paddlify check: fault")
        assert page.locator("script, i").count() == 0

        curves = [page.locator(f"polyline.{side}") for side in ("torch", "paddle")]
        points = [set(curve.get_attribute("points").split()) for curve in curves]
        assert len(points[0]) == len(points[1]) == 6 and points[0] != points[1]
        assert all(curve.bounding_box()["width"] > 300 for curve in curves)

        def shade(layer):
            row = page.locator(".grid tr", has=page.get_by_text(layer, exact=True))
            assert row.locator("td").count() >= 6
            return row.locator("td").first.evaluate("cell => getComputedStyle(cell).backgroundColor")

        assert shade("Net.second") == "rgb(164, 22, 26)"

        left, right = page.locator("td.blamed:visible").all()
        assert "max(dim=0)" in left.inner_text() and "dim=1" in right.inner_text() and "<script>" in left.inner_text()
        assert left.bounding_box()["y"] == right.bounding_box()["y"]
        assert left.bounding_box()["x"] < right.bounding_box()["x"]
        page.locator("summary").click()
        assert page.locator("td.blamed:visible").count() == 4

        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
