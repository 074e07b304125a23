"""Each of the requested APIs has a test that compares it with torch, and its line in the mapping docs."""

import fnmatch
import html
import json
import re
from pathlib import Path

from harness import tools, twins

REQUESTS = json.loads(Path(__file__).with_name("requested_apis.json").read_text())["requests"]
NOTES = {path.name: json.loads(path.read_text()).get("notes", []) for path in (tools.ROOT / "mappings").glob("*.json")}


def test_each_has_its_test():
    assert len({request["id"] for request in REQUESTS}) == len(REQUESTS) == 76
    for request in REQUESTS:
        file, _, pattern = request["test"].partition("::")
        functions = re.findall(r"^def (\w+)", (tools.ROOT / "tests" / file).read_text(), re.MULTILINE)
        assert fnmatch.filter(functions, pattern), request


def test_each_has_its_line_in_both_languages(project):
    assert project.run("docs", "-o", project.out).returncode == 0
    groups = [group for file in NOTES.values() for group in file]
    for key, is_chinese in (("note", False), ("note_zh", True)):
        pages = "".join(page.read_text() for page in project.out.glob("*.html") if (".zh." in page.name) == is_chinese)
        entries = dict(re.findall(r'<h2 id="(.*?)">(.*?)</dl>', pages, re.DOTALL))
        for request in REQUESTS:
            for name in request["apis"]:
                notes, entry = [group[key] for group in groups if name in group["names"]], entries[name]
                assert notes and all(note in html.unescape(entry) for note in notes), name
                assert "<b class=manual>" not in entry, name


def test_the_examples_in_the_notes_give_torchs_numbers(tmp_path):
    examples = [example for group in NOTES["notes.json"] for example in group.get("examples", [])]
    program = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\nfrom support import rand\n"
    program += "def case_examples():\n    x, y, z = rand(3, 3), rand(3, 3), rand(3, 3)\n"
    program += "".join(f"    yield {number}, lambda: ({example})\n" for number, example in enumerate(examples))
    (tmp_path / "examples.py").write_text(program)
    twins.Twins(tmp_path / "examples.py", tmp_path).check("case_examples")
