"""Whole training scripts, started as their users start them."""

import json
import shutil
from pathlib import Path

import pytest

from harness import compare, ranks, record, tools
from harness.record_ranks import free_port

PROGRAMS = Path(__file__).parent / "programs"
RUN = "-m {framework}.distributed.run --standalone --nproc_per_node=2 {script}"
LAUNCH = "-m {framework}.distributed.launch --nproc_per_node=2 --master_port={port} {script}"


def results_of(python, framework, command, script, folder):
    folder.mkdir()
    port = free_port()
    tools.run(
        [python, *(part.format(framework=framework, script=script, port=port) for part in command.split())], folder
    )
    return record.neutral([json.loads((folder / f"result-{rank}.json").read_text()) for rank in range(2)])


@pytest.mark.parametrize(
    ("name", "command"),
    [
        pytest.param("train_ddp.py", RUN, id="launcher"),
        pytest.param("train_ddp.py", "{script} {port}", id="spawn", marks=pytest.mark.sweep),
        pytest.param("styles/classifier.py", "{script} --dist-url tcp://127.0.0.1:{port}", marks=pytest.mark.sweep),
        pytest.param("styles/detector.py", LAUNCH, marks=pytest.mark.sweep),
        pytest.param("styles/language_model.py", RUN, marks=pytest.mark.sweep),
    ],
)
def test_two_processes_train_to_torchs_losses(tmp_path, name, command):
    (tmp_path / "source").mkdir()
    script = Path(shutil.copy(PROGRAMS / name, tmp_path / "source"))
    expected = ranks.cached(
        [script, command], lambda: results_of(tools.TORCH_PYTHON, "torch", command, script, tmp_path / "torch")
    )
    tools.convert(script.parent, tmp_path / "converted")
    converted = tmp_path / "converted" / script.name
    actual = results_of(tools.PADDLE_PYTHON, "paddlify_rt", command, converted, tmp_path / "paddle")
    assert list(compare.differences(expected, actual)) == []
