"""`paddlify weights`, on files that real torch wrote."""

import io
import json
import os
import random
import subprocess
import sys
import zipfile

import numpy as np
import paddle
import pytest
import safetensors
import safetensors.paddle

import paddlify_rt as rt
from harness import tools, warm_python
from paddlify_rt._weights.command import main

pytestmark = pytest.mark.xdist_group("weights")
WRITER = """
import argparse, json, os, numpy, safetensors.torch, torch

base = torch.arange(24.0).view(4, 6)
model = {
    "whole": base, "tied": base, "strided": base[1:, ::2].T, "row": base[2], "expanded": base[0, :2].expand(3, 2),
    "half": base.bfloat16(), "flag": torch.tensor(True), "empty": torch.empty(0, 3), "long": base.long()[:, 1],
    "parameter": torch.nn.Parameter(base / 7),
}
optimizer = torch.optim.Adam([model["parameter"]])
model["parameter"].sum().backward()
optimizer.step()
checkpoint = {"model": model, "optimizer": optimizer.state_dict(), "epoch": 3}
torch.save(checkpoint, "zip.pt")
torch.save(checkpoint, "legacy.pt", _use_new_zipfile_serialization=False)
torch.save({"model": model, "args": argparse.Namespace(lr=1), "best": numpy.float64(0.5)}, "objects.pt")
json.dump({name: each.float().tolist() for name, each in model.items()}, open("expected.json", "w"))

os.mkdir("sharded")
names = list(model)
safetensors.torch.save_file({name: model[name].contiguous().clone() for name in names[:6]}, "sharded/a.safetensors")
torch.save({name: model[name] for name in names[6:]}, "sharded/b.bin")
homes = {name: "a.safetensors" if at < 6 else "b.bin" for at, name in enumerate(names)}
json.dump({"weight_map": homes}, open("sharded/model.safetensors.index.json", "w"))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    (folder / "write.py").write_text(WRITER)
    status, output = warm_python.run(tools.TORCH_PYTHON, "torch", [folder / "write.py"], folder)
    assert status == 0, output
    return folder


def weights(*arguments):
    return main([str(each) for each in arguments])


def assert_is_the_model(tensors, files):
    assert {name: each.float().tolist() for name, each in tensors.items()} == json.loads(
        (files / "expected.json").read_text()
    )
    assert [tensors[name].dtype for name in ("half", "flag", "long")] == [paddle.bfloat16, paddle.bool, paddle.int64]


@pytest.mark.parametrize("source", ["zip.pt", "legacy.pt", "sharded", "sharded/model.safetensors.index.json"])
def test_every_format_gives_torchs_tensors(files, tmp_path, source):
    key = ["--key", "model"] if source.endswith(".pt") else []
    for name, load in (("out.pdparams", paddle.load), ("out.safetensors", safetensors.paddle.load_file)):
        assert weights(files / source, "-o", tmp_path / name, *key) == 0
        assert_is_the_model(load(str(tmp_path / name)), files)
    loaded = rt.load(files / source)
    assert_is_the_model(loaded["model"] if key else loaded, files)


def test_optimizer_state_and_plain_values_are_kept(files, tmp_path):
    expected = rt.load(files / "zip.pt")["optimizer"]
    assert weights(files / "zip.pt", "-o", tmp_path / "all.pdparams") == 0
    nested = paddle.load(str(tmp_path / "all.pdparams"))
    assert (nested["epoch"], nested["optimizer"]["param_groups"]) == (3, expected["param_groups"])
    assert rt.equal(nested["optimizer"]["state"][0]["exp_avg"], expected["state"][0]["exp_avg"])
    assert weights(files / "zip.pt", "-o", tmp_path / "all.safetensors") == 0
    with safetensors.safe_open(tmp_path / "all.safetensors", "np") as flat:
        assert flat.get_tensor("optimizer.state.0.step") == 1
        assert json.loads(flat.metadata()["optimizer.param_groups"])[0]["betas"] == [0.9, 0.999]


def test_the_list_names_types_shapes_and_shared_storage(files):
    lines = [
        " ".join(line.split()) for line in tools.run([tools.PADDLIFY, "weights", files / "zip.pt"]).stdout.splitlines()
    ]
    assert "model.strided float32 [3, 3], on the storage of model.whole" in lines
    assert {"model.half bfloat16 [4, 6]", "epoch 3"} < set(lines)
    assert lines[-1] == "13 tensors, 649 bytes"


def test_other_objects_are_refused_or_left_out_and_never_built(files, tmp_path, capsys):
    assert weights(files / "objects.pt", "-o", tmp_path / "out.pdparams") == 2
    assert "objects.pt: it names argparse.Namespace" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())

    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    rt.save({"code": MakesFolder(), "line\nbreak": rt.ones(1)}, tmp_path / "code.pt")
    assert weights(tmp_path / "code.pt", "--skip-objects") == 0
    assert "skipped: posix.mkdir\nline\\nbreak" in capsys.readouterr().out
    assert not (tmp_path / "made").exists()
    assert weights(files / "objects.pt", "-o", tmp_path / "out.pdparams", "--skip-objects") == 0
    assert "skipped: argparse.Namespace" in capsys.readouterr().out
    assert {**paddle.load(str(tmp_path / "out.pdparams")), "model": None} == {"model": None, "best": 0.5}


@pytest.mark.parametrize("source", ["zip.pt", "legacy.pt", "sharded/a.safetensors"])
def test_truncation_is_refused_and_damage_crashes_nothing(files, tmp_path, source, capsys):
    whole, choose = (files / source).read_bytes(), random.Random(0)
    path, output = tmp_path / f"bad.{source.rpartition('.')[2]}", tmp_path / "out.safetensors"
    output.write_text("old")
    for length in [0, 5, *choose.sample(range(len(whole)), 30), len(whole) - 1]:
        path.write_bytes(whole[:length])
        assert weights(path, "-o", output) == 2
        assert f"cannot read {path}" in capsys.readouterr().err
        assert output.read_text() == "old"
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[choose.randrange(len(whole))] ^= 1 << choose.randrange(8)
        path.write_bytes(damaged)
        assert weights(path, "-o", output) in (0, 2)


@pytest.mark.parametrize(
    "shard, cause", [("absent.bin", "is missing"), ("../zip.pt", "lies outside"), ("b.bin", "lacks w")]
)
def test_a_bad_index_is_refused(files, shard, cause, capsys):
    (files / "sharded/bad.index.json").write_text(json.dumps({"weight_map": {"w": shard}}))
    assert weights(files / "sharded/bad.index.json") == 2
    assert cause in capsys.readouterr().err
    with pytest.raises(RuntimeError, match=cause):
        rt.load(files / "sharded/bad.index.json")


@pytest.mark.parametrize("output", ["out.safetensors", "out.pdparams"])
def test_a_file_larger_than_the_memory_allowed_converts(tmp_path, output):
    """A limit on the data segment, of less than the file's size, and with no room for Paddle."""
    count, cells = 40, 2**21
    header = {
        str(n): {"dtype": "F32", "shape": [cells], "data_offsets": [4 * cells * n, 4 * cells * (n + 1)]}
        for n in range(count)
    }
    text = json.dumps(header).encode()
    with open(tmp_path / "in.safetensors", "wb") as file:
        file.write(np.uint64(len(text)).tobytes() + text)
        file.truncate(file.tell() + 4 * cells * count)
    command = f'ulimit -d 200000 && exec "$0" weights in.safetensors -o {output}'
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PADDLIFY_PYTHON": sys.executable}
    subprocess.run(["sh", "-c", command, tools.PADDLIFY], cwd=tmp_path, env=variables, check=True)
    assert (tmp_path / output).stat().st_size > 4 * cells * count
    (tmp_path / output).unlink()


def archive_of(pickled):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a/data.pkl", pickled)
        archive.writestr("a/data/0", bytes(4))
    return file.getvalue()


EXPANDED = (
    b"\x80\x02ctorch._utils\n_rebuild_tensor\n((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nK\x01tQ"
    b"K\x00(I99999999999\nt(K\x00ttR."
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x80\x02K\x01r\xff\xff\xff\x7f.", "Invalid magic number"),
        (archive_of(b"c__builtin__\nbytearray\n(I99999999999\ntR."), "bytearray is called with a size"),
        (archive_of(b"\x96" + (2**36).to_bytes(8, "little") + b"."), "truncated"),
        (archive_of(b"K\x01" + b"2\x86" * 60 + b"."), "more than 10,000,000 parts"),
        (archive_of(EXPANDED), "expands 4 bytes"),
    ],
    ids=["memo index", "sized bytes", "bytearray length", "repeated parts", "expanded view"],
)
def test_a_small_file_cannot_take_much_memory(tmp_path, capsys, content, message):
    (tmp_path / "in.pt").write_bytes(content)
    assert weights(tmp_path / "in.pt", "-o", tmp_path / "out.pdparams") == 2
    assert message in capsys.readouterr().err


def test_a_skipped_class_as_a_key_is_a_refusal(tmp_path, capsys):
    (tmp_path / "in.pt").write_bytes(archive_of(b"}cunknown\nKind\nK\x01s."))
    assert weights(tmp_path / "in.pt", "--skip-objects", "-o", tmp_path / "out.pdparams") == 2
    assert "cannot write" in capsys.readouterr().err
