"""Fuzzes `paddlify weights` with atheris; see scripts/fuzz.sh. Any file must give a result or a refusal."""

import contextlib
import io
import json
import os
import struct
import sys
import types
import zipfile
from pathlib import Path

STORAGES = {"0": bytes(96), "1": bytes(48), "2": b"\1"}


def write_seeds(folder):
    """Runs on torch. The first byte of a seed says how `as_file` wraps the rest."""
    import argparse

    import numpy
    import safetensors.torch
    import torch

    base = torch.arange(24.0).view(4, 6)
    model = {"a": base, "b": base[1:, ::2].T, "c": torch.nn.Parameter(base.bfloat16()), "d": [torch.tensor(True)]}
    extras = {"size": base.shape, "args": argparse.Namespace(lr=1), "best": numpy.float64(0.5), "kind": torch.int8}
    for number, contents in enumerate([model, {**model, **extras}]):
        for is_zip in (False, True):
            torch.save(contents, file := io.BytesIO(), _use_new_zipfile_serialization=is_zip)
            (folder / f"whole{number}{is_zip}").write_bytes(b"\0" + file.getvalue())
        (folder / f"pickle{number}").write_bytes(b"\1" + zipfile.ZipFile(file).read("archive/data.pkl"))
    data = safetensors.torch.save({"a": base, "b": base.half()}, {"format": "pt"})
    (folder / "header").write_bytes(b"\2" + data[8 : 8 + struct.unpack_from("<Q", data)[0]])
    (folder / "index").write_bytes(b"\3" + json.dumps({"weight_map": {"a": "shard.safetensors"}}).encode())


def as_file(kind, body):
    """Checksums and lengths are made right, or few changes would get past them."""
    if kind == 1:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            archive.writestr("archive/data.pkl", body)
            archive.writestr("archive/version", "3\n")
            for key, data in STORAGES.items():
                archive.writestr(f"archive/data/{key}", data)
        return "in.pt", file.getvalue()
    if kind == 2:
        return "in.safetensors", struct.pack("<Q", len(body)) + body + bytes(144)
    return ("in.pt" if kind == 0 else "model.safetensors.index.json"), body


def fuzz():
    import resource

    import atheris

    # As the command does, so that Paddle is not imported.
    runtime = sys.modules["paddlify_rt"] = types.ModuleType("paddlify_rt")
    runtime.__path__ = [str(Path(__file__).resolve().parents[2] / "runtime_ops/paddlify_rt")]
    with atheris.instrument_imports(include=["paddlify_rt"]):
        from paddlify_rt._weights.command import main

    # A small file may describe a huge tensor, which is no fault; the limit makes its output a refusal.
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, 1 << 24))
    folder = "checkpoint_files"
    os.makedirs(folder, exist_ok=True)
    shard = json.dumps({"a": {"dtype": "F32", "shape": [36], "data_offsets": [0, 144]}}).encode()
    Path(folder, "shard.safetensors").write_bytes(as_file(2, shard)[1])

    def run(data):
        if not data:
            return
        name, content = as_file(data[0] % 4, data[1:])
        Path(folder, name).write_bytes(content)
        output = f"{folder}/out.{'pdparams' if data[0] & 4 else 'safetensors'}"
        arguments = [f"{folder}/{name}", "--list", "-o", output, *(["--skip-objects"] if data[0] & 8 else [])]
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert main(arguments) in (0, 2)

    atheris.Setup(sys.argv, run)
    atheris.Fuzz()


if __name__ == "__main__":
    write_seeds(Path(sys.argv[2])) if sys.argv[1] == "--seeds" else fuzz()
