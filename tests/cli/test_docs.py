"""`paddlify docs` and `paddlify explain`."""

import html
import json
import random
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

ODD = "</dd><script>document.title = 'run'</script> <i>&amp;</i> \x1b[2J"
RULES = {
    "version": 1,
    "rules": [
        {
            "match": "torch.nn.functional.celu(input, alpha=1.0, inplace=False)",
            "note": ODD,
            "note_zh": "我的规则",
            "cases": [{"when": {"inplace": False}, "emit": "paddle.nn.functional.celu($input, alpha=$alpha)"}],
            "examples": ["F.celu(x, 0.5) < len('</pre><i>')"],
        }
    ],
    "manual": [{"names": ["torch.absent"], "note": "it is mine"}],
    "redirects": {"thop": "my.flops"},
}


@pytest.fixture
def rules(project):
    (project.root / "rules.json").write_text(json.dumps(RULES))
    return project.root / "rules.json"


@pytest.fixture
def docs(project):
    def run(*arguments, status=0):
        result = project.run("docs", "-o", project.out, *arguments)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


def examples_in(page):
    found = re.findall(r'<h2 id="(.*?)">.*?<pre>(.*?)</pre><pre>(.*?)</pre>', page.read_text(), re.DOTALL)
    return {name: (html.unescape(before) + "\n", html.unescape(after) + "\n") for name, before, after in found}


def test_every_name_has_an_example_that_the_converter_really_gives(project, docs, repository):
    docs()
    api = json.loads((repository / "mappings/reference/torch_api.json").read_text())["api"]
    examples = {}
    for family in {entry["family"] for entry in api.values()}:
        english = examples_in(project.out / f"{family}.html")
        assert english == examples_in(project.out / f"{family}.zh.html")
        examples.update(english)
    assert examples.keys() == api.keys()
    files = [json.loads(path.read_text()) for path in (repository / "mappings").glob("manual*.json")]
    explained = {name for file in files for group in file["manual"] for name in group["names"]}
    manual = {*re.findall(r'^"(\S+) manual', (project.out / "names.js").read_text(), re.MULTILINE)}
    assert manual & api.keys() == explained & api.keys()

    project.write({f"{name.replace('.', '-')}.py": before for name, (before, _) in examples.items()})
    assert project.run("convert", project.src, "-o", project.root / "converted").returncode == 1
    for name, (_, after) in examples.items():
        compile(after, name, "exec")
        assert (project.root / "converted" / f"{name.replace('.', '-')}.py").read_text() == after


def test_check_names_stale_missing_and_extra_pages(project, docs, rules):
    assert "missing: " in docs("--check", status=1)
    assert not project.out.exists()
    docs()
    written = project.snapshot(project.out)
    assert "up to date" in docs("--check")
    assert f"stale: {project.out}/nn.functional.zh.html" in docs("--check", "--rules", rules, status=1)

    page = written["fft.html"]
    (project.out / "nn.html").unlink()
    others = {"copy.html": page, "notes.txt": b"mine"}
    project.write({"fft.html": page + b"edited", "old.html": page.replace(b"fft.html", b"old.html")}, project.out)
    project.write(others, project.out)
    lines = docs("--check", status=1).replace(f"{project.out}/", "").splitlines()[:-1]
    assert [line.partition(" (")[0] for line in lines] == [
        "stale: fft.html",
        "missing: nn.html",
        "extra: copy.html",
        "extra: old.html",
    ]
    docs()
    assert project.snapshot(project.out) == {**written, **others}


def test_other_files_are_never_replaced(project, docs):
    project.write({"index.html": "mine"}, project.out)
    assert "index.html is not paddlify's" in docs(status=2)
    assert project.snapshot(project.out) == {"index.html": b"mine"}
    result = project.run("docs", "-o", project.out / "index.html" / "site")
    assert (result.returncode, "is not a folder" in result.stderr) == (2, True)


def test_a_bad_rule_file_writes_nothing(project, docs, rules):
    rules.write_text(json.dumps({"version": 1, "rules": [{**RULES["rules"][0], "examples": ["F.celu(x"]}]}))
    assert "an example of torch.nn.functional.celu is not valid Python" in docs("--rules", rules, status=2)
    rules.write_text(json.dumps({"version": 1, "manual": [{"names": [], "note": "why"}]}))
    assert f"{rules}: manual: why: 'names' is empty" in docs("--rules", rules, status=2)
    assert not project.out.exists()


def test_the_site_works_from_disk(project, docs, rules):
    docs("--rules", rules)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto((project.out / "index.html").as_uri())
        for query, first in [("Linear", "torch.nn.Linear runtime"), ("absent", "torch.absent manual"), ("<i>", "No")]:
            page.fill("#search", query)
            assert page.locator("#results li").first.inner_text().startswith(first)
        page.fill("#search", "F.celu")
        page.press("#search", "Enter")
        page.wait_for_url("**/nn.functional.html#torch.nn.functional.celu")
        text = page.locator("h2:target + dl").inner_text()
        assert ODD.replace("\x1b", "\\x1b") in text
        assert "paddle.nn.functional.celu(x, alpha=0.5) < len('</pre><i>')" in text
        assert page.locator("main script, main i").count() == 0

        page.click("#language")
        page.wait_for_url("**/nn.functional.zh.html#torch.nn.functional.celu")
        assert "我的规则" in page.locator("h2:target + dl").inner_text()
        assert errors == []
        assert all(url.startswith(project.out.as_uri()) for url in requests)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("F.relu", "torch.nn.functional.relu"),
        ("nn.Linear", "torch.nn.Linear"),
        ("Linear", "torch.nn.Linear"),
        ("Tensor.view", "torch.Tensor.view"),
        ("x.view()", "torch.Tensor.view"),
        ("relu", "torch.relu"),
        ("rt.optim.Adam", "torch.optim.Adam"),
        ("torch.nn.modules.linear.Linear", "torch.nn.modules.linear.Linear"),
        ("torch.onnx.export", "torch.onnx.export"),
        ("api001", "API001"),
    ],
)
def test_explain_takes_the_usual_spellings(project, query, name):
    assert project.run("explain", query).stdout.startswith(f"{name} [")


def test_explain_shows_the_users_rules_as_text(project, rules):
    text = project.run("explain", "--rules", rules, "F.celu").stdout
    assert "paddle.nn.functional.celu($input, alpha=$alpha)  if inplace=False" in text
    assert "Not verified" in text and "\\x1b[2J" in text and "\x1b" not in text
    assert "我的规则" in project.run("explain", "F.celu", "--lang", "zh", "--rules", rules).stdout
    assert "it is mine" in project.run("explain", "torch.absent.f", "--lang", "zh", "--rules", rules).stdout
    assert "import my.flops as thop" in project.run("explain", "thop", "--rules", rules).stdout


def test_explain_knows_every_code_in_both_languages(project, repository):
    source = (repository / "converter/rules/outcome.h").read_text()
    codes = re.findall(r'"([A-Z]{3}\d{3})", (\w+)', source)
    assert codes
    for code, severity in codes:
        chinese = {"Error": "错误", "Warning": "警告", "Note": "提示"}[severity]
        assert project.run("explain", code).stdout.startswith(f"{code} [{severity.lower()}]")
        assert project.run("explain", code, "--lang", "zh").stdout.startswith(f"{code} [{chinese}]")


def test_explain_suggests_near_names(project):
    generator = random.Random(0)
    for name in ["torch.nn.Linear", "torch.nn.functional.cross_entropy", "torch.linalg.svdvals", "API001"]:
        at = generator.randrange(len(name) - 4, len(name))
        result = project.run("explain", name[:at] + "q" + name[at + 1 :])
        assert (result.returncode, result.stdout) == (2, "")
        assert name in result.stderr.partition("near names: ")[2]
    for query in ["", ".", "F.", "torch..", "\x1b[2J", "q" * 5000]:
        result = project.run("explain", query)
        assert (result.returncode, "no API or diagnostic code" in result.stderr) == (2, True)
        assert "\x1b" not in result.stderr


def test_each_verified_form_has_its_own_words(project):
    verified = project.run("explain", "F.relu").stdout.partition("Verified")[2].splitlines()[0]
    assert verified.count("positional") == 1
    assert "positional" not in project.run("explain", "F.relu", "--lang", "zh").stdout
