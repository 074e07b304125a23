"""scripts/check_paddle_names.py"""

import json

from harness import tools


def test_only_the_planted_names_and_keywords_are_missing(tmp_path):
    emits = ["paddle.absent($input)", "paddle.nn.functional.celu($input, beta=1)", "paddle.nn.functional.celu($input)"]
    rules = tmp_path / "rules.json"
    rules.write_text(json.dumps({"rules": [{"match": "torch.f(input)", "cases": [{"emit": emit} for emit in emits]}]}))
    done = tools.run([tools.PADDLE_PYTHON, tools.ROOT / "scripts/check_paddle_names.py", rules], accept=(1,))
    name, keyword, summary = done.stdout.splitlines()
    assert name == f"{rules}: torch.f(input): paddle.absent does not exist"
    assert "paddle.nn.functional.celu" in keyword and "'beta'" in keyword
    assert summary.endswith("problems: 2")
