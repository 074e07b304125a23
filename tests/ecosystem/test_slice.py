"""A slice of scripts/sweep_ecosystem.sh, and that its comparison can fail."""

import pytest

from ecosystem import command
from ecosystem.comparisons import Comparison
from harness import checking, tools


def test_timm_models_train_and_export_and_a_fault_shows(tmp_path):
    cases = {name: {"name": name, "size": [3, 160, 160]} for name in ("test_resnet", "test_vit")}
    comparison = Comparison("timm_models", "timm", tmp_path)
    agreeing = {"export": None, "output": None, "gradients": None}
    assert [{stage: stages[stage] for stage in agreeing} for stages in comparison.problems(cases).values()] == [
        agreeing
    ] * 2

    checking.replace(comparison.output / "_paddlify/timm/layers/mlp.py", "x = self.act(x)", "x = self.act(x) * 1.05")
    (stages,) = comparison.problems({"test_vit": cases["test_vit"]}).values()
    assert all("cells differ" in stages[stage] for stage in agreeing)


def test_one_model_of_transformers_loads_generates_trains_and_exports(tmp_path):
    comparison = Comparison("transformers_pretrained", "transformers.models.gpt2", tmp_path)
    stages = comparison.problems({"tiny_gpt2": {"name": "tiny_gpt2"}})["tiny_gpt2"]
    assert stages == dict.fromkeys(("loss", "greedy", "beam", "sampling", "export", "fine-tuning", "saving"))
    assert len(list((comparison.output / "_paddlify/transformers/models").iterdir())) < 100


@pytest.mark.parametrize("sweep", command.EXCEPTIONS)
def test_the_manual_names_each_known_cause(sweep):
    page = (tools.ROOT / "docs/ecosystem.md").read_text()
    assert [entry["cause"] for entry in command.EXCEPTIONS[sweep] if entry["cause"] not in page] == []
