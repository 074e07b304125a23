"""`jit.save`, `jit.load` and `export`: graphs that give the model's results, or refuse."""

import collections
import dataclasses
import functools
import io
import json
import zipfile

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from harness import tools
from paddlify_rt import nn

Result = collections.namedtuple("Result", "logits extras")
DEPLOYED = """
import sys
sys.modules["paddlify_rt"] = None
import numpy, paddle
from paddle import inference

predictor = inference.create_predictor(inference.Config("model.json", "model.pdiparams"))
numpy.save("logits.npy", predictor.run([paddle.to_tensor(numpy.load("images.npy"))])[0].numpy())
"""


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.AdaptiveAvgPool2d(1))
        self.head = nn.Linear(4, 2)

    def forward(self, images, scale=1.0):
        features = self.body(images).view(images.size(0), -1) * scale
        return Result(self.head(features), {"features": features, "none": None})


def close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-4, atol=1e-6)


def reloaded(module, **options):
    file = io.BytesIO()
    rt.jit.save(module, file, **options)
    file.seek(0)
    return rt.jit.load(file, **options)


def test_a_traced_model_loads_at_other_sizes_and_runs_under_inference(tmp_path):
    model, images = Net().eval(), rt.randn(5, 3, 9, 7)
    traced = rt.jit.trace(model, rt.randn(1, 3, 8, 8))
    assert isinstance(traced, rt.jit.ScriptModule) and traced.head is model.head
    state = rt.get_rng_state()
    traced.save(tmp_path / "net.pt", {"labels.txt": "a b"})
    assert rt.equal(state, rt.get_rng_state())

    extras = {"labels.txt": ""}
    loaded = rt.jit.load(tmp_path / "net.pt", "cpu", extras).eval()
    assert extras == {"labels.txt": b"a b"}
    close(loaded(images).logits, model(images).logits)
    assert list(loaded(images=images).extras) == ["features", "none"]
    close(loaded.state_dict()["head.weight"], model.head.weight)
    close(reloaded(loaded)(images).logits, model(images).logits)
    with pytest.raises(RuntimeError, match=r"takes float32 \[None, 3, None, None\]"):
        loaded(rt.randn(1, 2, 8, 8))

    zipfile.ZipFile(tmp_path / "net.pt").extractall(tmp_path)
    np.save(tmp_path / "images.npy", images.numpy())
    tools.run([tools.PADDLE_PYTHON, "-c", DEPLOYED], cwd=tmp_path)
    close(paddle.to_tensor(np.load(tmp_path / "logits.npy")), model(images).logits)


def test_a_scripted_model_learns_its_inputs_from_a_call():
    model, x = nn.Sequential(nn.Linear(3, 2), nn.Dropout()), rt.randn(4, 3)
    scripted = rt.jit.script(model)
    with pytest.warns(UserWarning, match="never been called"):
        close(reloaded(scripted).eval()(x), model[0](x))
    scripted(x[:2])
    with pytest.warns(UserWarning, match="training mode"):
        close(reloaded(scripted)(x), model[0](x))
    assert model.training and model[1].training


def test_a_trace_that_fits_one_shape_says_so():
    traced = rt.jit.trace(lambda x, y: x.view(2, 3) + y, (rt.randn(6), rt.randn(3)))
    with pytest.warns(UserWarning, match="only the example's shapes"):
        loaded = reloaded(traced)
    assert loaded(rt.ones(6), rt.ones(3)).tolist() == [[2, 2, 2]] * 2


def test_an_exported_program_keeps_its_dynamic_axes_and_constants(tmp_path):
    model, images = Net().eval(), rt.randn(5, 3, 8, 8)
    shapes = {"images": {0: rt.export.Dim("batch")}, "scale": None}
    rt.export.save(rt.export.export(model, (images[:2],), {"scale": 2.0}, dynamic_shapes=shapes), tmp_path / "net.pt2")
    module = rt.export.load(tmp_path / "net.pt2").module()
    close(module(images, scale=2.0).logits, model(images, 2.0).logits)
    with pytest.raises(TypeError, match="constants"):
        module(images, scale=3.0)
    with pytest.raises(RuntimeError, match="the graph takes"):
        module(rt.randn(5, 3, 9, 9), scale=2.0)
    with rt.no_grad():
        module.head.bias.add_(1)
    with pytest.raises(rt.UnsupportedError, match="have changed"):
        rt.jit.save(module, io.BytesIO())


def test_other_files_are_refused_by_name(tmp_path):
    rt.save({}, tmp_path / "weights.pt")
    with pytest.raises(rt.UnsupportedError, match="weights.pt was not saved by converted code"):
        rt.jit.load(tmp_path / "weights.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "weights.pt").read_bytes()[:40])
    with pytest.raises(RuntimeError, match="cut.pt: the file is truncated"):
        rt.jit.load(tmp_path / "cut.pt")
    with zipfile.ZipFile(tmp_path / "new.pt", "w") as archive:
        archive.writestr("paddlify.json", json.dumps({"version": 2}))
    with pytest.raises(rt.UnsupportedError, match="format version 2"):
        rt.jit.load(tmp_path / "new.pt")


class Hidden(nn.Module):
    """The source transform does not enter a lambda, so only the guards can serve this branch."""

    def __init__(self, condition):
        super().__init__()
        self.choose = lambda x: x + 1 if condition(x) else x - 1

    def forward(self, x):
        return self.choose(x)


def test_a_branch_on_a_size_is_guarded_and_one_on_values_is_refused(tmp_path):
    spec = [paddle.static.InputSpec([None, 2])]
    paddle.jit.save(Hidden(lambda x: x.size(0) < 9), f"{tmp_path}/m", input_spec=spec)
    loaded = paddle.jit.load(f"{tmp_path}/m")
    assert loaded(rt.zeros(1, 2)).tolist() == [[1, 1]]
    with pytest.raises(ValueError, match="shape"):
        loaded(rt.zeros(9, 2))
    for condition in (lambda x: x.sum() > 0, lambda x: x.size(0) > 2):
        with pytest.raises(TypeError, match=r"bool\(Tensor\)"):
            paddle.jit.save(Hidden(condition), f"{tmp_path}/m", input_spec=spec)


@dataclasses.dataclass
class Output:
    logits: object
    loss: object = None


def passing_on(forward):
    @functools.wraps(forward)
    def wrapper(self, *args, **kwargs):
        return forward(self, *args, **kwargs)

    return wrapper


class Decorated(nn.Linear):
    @passing_on
    def forward(self, x, shift, wrap=dict):
        return wrap(logits=super().forward(x) + shift)


def test_a_decorated_forward_becomes_a_graph_without_an_input_spec():
    model, x, shift = Decorated(3, 2), rt.randn(4, 3), rt.randn(2)
    expected = model(x, shift)["logits"]
    static = paddle.jit.to_static(model, full_graph=True)
    for result in (static(x, shift), static(x, shift=shift), static(shift=shift, x=x)):
        close(result["logits"], expected)


def test_a_dataclass_comes_back_as_itself_where_its_class_is_loaded(monkeypatch):
    model, x = Decorated(3, 2), rt.randn(4, 3)
    loaded = reloaded(rt.jit.trace(lambda x: model(x, 1.0, Output), x))
    assert type(loaded(x)) is Output and loaded(x).loss is None
    close(loaded(x).logits, model(x, 1.0)["logits"])
    monkeypatch.setitem(globals(), "Output", print)
    assert loaded(x).keys() == {"logits", "loss"}
