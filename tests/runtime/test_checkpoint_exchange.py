"""Checkpoints pass between real torch and the runtime, in both directions."""

import sys

import pytest

from harness import tools

# Runs under either framework. It writes its files, then checks the other side's against the same objects built afresh.
PROGRAM = """
import importlib, sys
own, other, *steps = sys.argv[1:]
torch = importlib.import_module(own)
nn = torch.nn
safetensors = importlib.import_module("safetensors.torch" if own == "torch" else own + ".third_party.safetensors")
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()

def network():
    torch.manual_seed(0)
    layers = [nn.Conv1d(2, 2, 3, padding=1), nn.BatchNorm1d(2), nn.MaxPool1d(1), nn.GELU()]
    layers += [nn.Linear(4, 4), nn.Linear(4, 4)]
    layers[5].weight = layers[4].weight
    encoder = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0, activation="gelu")
    return nn.Sequential(*layers, encoder, nn.LayerNorm(4), nn.LSTM(4, 3))

def train(model, optimizer, schedule):
    optimizer.zero_grad()
    model(torch.arange(24.0).view(3, 2, 4).sin())[0].sum().backward()
    optimizer.step()
    schedule.step()

def session():
    model = network()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, eps=1e-2)
    return model, optimizer, torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 10)

def tensors():
    return {name: torch.arange(6).view(2, 3).to(getattr(torch, name)) for name in DTYPES}

def content():
    base = torch.arange(12.0)
    views = [base, base.view(3, 4).t()[1:], base[5], base[:0], torch.ones(2).expand(3, 2)]
    return {"tensors": tensors(), "views": views, "parameter": nn.Parameter(torch.ones(2))}

def quantized():
    x = torch.arange(6.0).view(2, 3).sin()
    whole = [torch.quantize_per_tensor(x, 0.1, 3, dtype).t() for dtype in (torch.qint8, torch.quint8, torch.qint32)]
    return [*whole, torch.quantize_per_channel(x, torch.tensor([0.1, 0.2]), torch.tensor([1, 2]), 0, torch.qint8)]

FACTS = [torch.Size([2, 3]), torch.bfloat16, torch.device("cpu")]
trained = session()
train(*trained)

if "write" in steps:
    for name, zipped in (("zip", True), ("legacy", False)):
        states = [part.state_dict() for part in trained]
        torch.save([content(), FACTS, states], f"{own}.{name}", _use_new_zipfile_serialization=zipped)
        torch.save(trained[:2], f"{own}.whole.{name}", _use_new_zipfile_serialization=zipped)
    torch.save([torch.ones(2).to(torch.float8_e4m3fn), torch.eye(3).to_sparse()], f"{own}.rare")
    torch.save(quantized(), f"{own}.quantized")
    torch.save(torch.Generator().manual_seed(3), f"{own}.generator")
    safetensors.save_file(tensors(), f"{own}.safetensors", {"by": own})
    safetensors.save_model(trained[0][:6], f"{own}.tied")

if "read" in steps:
    def close(actual, expected):
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)

    tied = network()[:6]
    safetensors.load_model(tied, f"{other}.tied")
    close(tied.state_dict(), trained[0][:6].state_dict())
    close(safetensors.load_file(f"{other}.safetensors"), tensors())
    close(torch.load(f"{other}.safetensors"), tensors())
    with safetensors.safe_open(f"{other}.safetensors", framework="pt") as file:
        assert file.metadata() == {"by": other}
    generators = [torch.load(f"{other}.generator", weights_only=False), torch.Generator().manual_seed(3)]
    close(*(torch.rand(2, generator=generator) for generator in generators))
    assert list(map(str, torch.load(f"{other}.quantized"))) == list(map(str, quantized()))
    small, sparse = torch.load(f"{other}.rare")
    assert small.dtype == torch.float8_e4m3fn and small.float().tolist() == [1, 1]
    close(sparse.to_dense(), torch.eye(3))
    close(torch.load(f"{other}.zip", mmap=True)[0], content())

    train(*trained)
    for name in ("zip", "legacy"):
        loaded, facts, states = torch.load(f"{other}.{name}", weights_only=name == "zip" or own != "torch")
        close(loaded, content())
        assert facts == FACTS and type(facts[0]) is torch.Size and type(loaded["parameter"]) is nn.Parameter
        loaded["views"][0].zero_()
        assert loaded["views"][1].abs().sum().item() == 0
        resumed = session()
        for part, state in zip(resumed, states):
            part.load_state_dict(state)
        train(*resumed)
        close(resumed[0].state_dict(), trained[0].state_dict())
        close(resumed[2].get_last_lr(), trained[2].get_last_lr())
        model, optimizer = torch.load(f"{other}.whole.{name}", weights_only=False)
        assert type(model[0]) is nn.Conv1d and type(optimizer) is torch.optim.AdamW
        train(model, optimizer, session()[2])
        close(model.state_dict(), trained[0].state_dict())
    print("read")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("exchange")
    (path / "program.py").write_text(PROGRAM)
    tools.run([sys.executable, "program.py", "paddlify_rt", "torch", "write"], cwd=path)
    return path


@pytest.fixture(scope="module")
def torch_run(folder, torch_python):
    return tools.run([torch_python, "program.py", "torch", "paddlify_rt", "write", "read"], cwd=folder, accept=None)


def test_torch_reads_what_the_runtime_saves(torch_run):
    assert torch_run.stdout.strip() == "read", torch_run.stderr


def test_the_runtime_reads_what_torch_saves(folder, torch_run):
    assert (
        tools.run([sys.executable, "program.py", "paddlify_rt", "torch", "read"], cwd=folder).stdout.strip() == "read"
    )
