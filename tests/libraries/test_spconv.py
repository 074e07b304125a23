"""Code that uses spconv converts, and gives spconv's numbers with neither it nor torch installed."""

import random
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import inference

import paddlify_rt as rt
from harness import tools, twins
from paddlify_rt._kernels import calls
from paddlify_rt.third_party.spconv import pytorch as spconv
from paddlify_rt.third_party.spconv.pytorch.utils import PointToVoxel

CASES = Path(__file__).parent / "cases/sparse_convolutions.py"
pytestmark = pytest.mark.xdist_group("spconv")
# Keys of cells this far out are beyond the integers that float64 holds.
FAR = 2**27 + 1


@pytest.fixture(scope="module")
def results(tmp_path_factory, torch_python):
    return twins.Twins(CASES, tmp_path_factory.mktemp("spconv"))


@pytest.mark.parametrize("case", twins.case_names(CASES))
def test_matches_spconv(results, case):
    results.check(case)


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("from spconv.pytorch.quantization import prepare", "cannot be quantized"),
        ("import spconv.pytorch as spconv\nspconv.ops.indice_conv()", "inner parts"),
        ("import spconv\nspconv.SubMConv3d(1, 1, 3)", "code for spconv 1"),
        ("from spconv.utils import rbbox_iou", "Point2VoxelCPU"),
        ("from cumm.gemm import main", "use NumPy"),
        ("try: import spconv.pytorch, other\nexcept ImportError: from spconv import ops", "code for spconv 1"),
        ("try: import spconv.pytorch; check()\nexcept ImportError: from spconv import ops", "code for spconv 1"),
        ("try:\n  # New.\n  from spconv.pytorch import ops\nexcept ImportError:\n  from spconv import ops", None),
    ],
)
def test_the_rest_is_manual_work_unless_it_cannot_run(tmp_path, source, advice):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/main.py").write_text(source + "\n")
    printed = tools.convert(tmp_path / "source", tmp_path / "out", accept=(0 if advice is None else 1,)).stdout
    assert "API00" not in printed if advice is None else advice in printed


def cloud(seed, count, shape=(6, 7), start=0):
    """Some points repeat, and some lie outside the grid."""
    rng = np.random.default_rng(seed)
    indices = np.stack([rng.integers(0, 3, count), *(start + rng.integers(-1, 8, count) for _ in shape)], 1)
    features = rt.tensor(rng.normal(size=(count, 2)).round(1), requires_grad=True)
    return spconv.SparseConvTensor(features, rt.tensor(indices, dtype=rt.int32), shape, 2)


def every_layer(seed):
    draw = random.Random(seed).randint
    window = [[draw(low, high) for _ in range(2)] for low, high in ((2, 3), (1, 3), (0, 1), (1, 2))]
    rt.manual_seed(seed)
    return spconv.SparseSequential(
        spconv.SubMConv2d(2, 3, 3, dilation=window[3], indice_key="same"),
        spconv.SparseConvTranspose2d(3, 2, *window),
        spconv.SparseConv2d(2, 2, *window, indice_key="down"),
        spconv.SparseInverseConv2d(2, 2, window[0], "down", bias=False),
        spconv.SparseMaxPool2d(2, 1),
        spconv.SparseAvgPool2d(2),
    ).double()


def assert_same(found, expected):
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize(("seed", "count", "start"), [(0, 0, 0), (1, 1, 0), (2, 60, 0), (3, 60, 0), (4, 60, FAR)])
def test_composition_agrees_with_the_kernels(monkeypatch, seed, count, start):
    def results():
        model, x = every_layer(seed), cloud(seed, count, (start + 9, start + 10), start)
        y = model(x)
        gradients = rt.autograd.grad(y.features.sin().sum(), [x.features, *model.parameters()])
        pairs = [data.indice_pairs for data in y.indice_dict.values()]
        return [each.detach().numpy() for each in (y.indices, y.features, *gradients, *pairs)]

    expected = results()
    assert len(expected[0]) > 0 or count < 2
    monkeypatch.setattr(calls, "reaches", lambda _: False)
    assert_same(results(), expected)


class Network(rt.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = every_layer(5)

    def forward(self, features, indices):
        y = self.layers(spconv.SparseConvTensor(features, indices, [FAR + 9, FAR + 10], 2))
        pooled = spconv.SparseGlobalMaxPool()(y), spconv.SparseGlobalAvgPool()(y)
        return y.features, y.indices, *pooled, indices % 2


def test_one_export_takes_any_number_of_points(tmp_path):
    network = Network().eval()
    specs = [paddle.static.InputSpec([None, 2], "float64"), paddle.static.InputSpec([None, 3], "int32")]
    paddle.jit.save(network, str(tmp_path / "model"), input_spec=specs)
    config = inference.Config(str(tmp_path / "model.json"), str(tmp_path / "model.pdiparams"))
    config.disable_glog_info()
    predictor = inference.create_predictor(config)
    for count in (40, 3, 90, 0):
        x = cloud(count, count, (FAR + 9, FAR + 10), FAR)
        inputs = [x.features.detach(), x.indices]
        # Paddle Inference may write over its inputs.
        found = predictor.run([each.clone() for each in inputs])
        assert_same([each.numpy() for each in found], [each.detach().numpy() for each in network(*inputs)])


def test_what_spconv_runs_only_on_a_gpu_or_not_at_all():
    x = cloud(0, 30)
    layer = spconv.SubMConv2d(2, 2, 3, indice_key="a").double()
    y = layer(x)
    assert rt.equal(layer.eval()(x).features, y.features)
    chosen = y.select_by_index(rt.tensor([4, 2]))
    assert (chosen.indices.tolist(), chosen.features.tolist()) == (
        y.indices[[4, 2]].tolist(),
        y.features[[4, 2]].tolist(),
    )
    assert (list(chosen.indice_dict), list(y.indice_dict)) == ([], ["a"])
    with rt.autocast("cpu"):
        assert layer.float()(x.replace_feature(x.features.bfloat16())).features.dtype == rt.float32
    voxels = PointToVoxel([1], [0, 2], 1, 2, 3)(rt.tensor([[0.25], [1.5], [0.75]]), empty_mean=True)[0]
    assert voxels.flatten(1).tolist() == [[0.25, 0.75, 0.5], [1.5, 1.5, 1.5]]


@pytest.mark.parametrize(
    ("thunk", "message"),
    [
        (lambda x: spconv.SparseConvTensor(x.features, x.indices, [6, 7], 2, benchmark=True), "timers"),
        (lambda x: spconv.conv.SparseConvolution(2, 2, 2, act_type=1), "fused activation"),
        (lambda x: spconv.conv.SparseConvolution(5, 2, 2), "1 to 4 spatial axes"),
        (lambda x: spconv.SparseMaxPool2d(2, 0), "only the padding"),
        (lambda x: spconv.SparseMaxPool3d(2)(x), "needs 3 spatial axes"),
        (lambda x: spconv.SparseMaxPool2d(2)(x.replace_feature(x.indices)), "floating-point"),
        (lambda x: spconv.SparseMaxPool2d(2)(x.replace_feature(x.features[1:])), "4 rows of features"),
        (lambda x: spconv.SparseMaxPool2d(1)(cloud(0, 5, (2**30, 2**30))), "cells or more"),
        (lambda x: PointToVoxel([0], [0, 1], 1, 1, 1), "make no grid"),
    ],
)
def test_refusals_say_why(thunk, message):
    with pytest.raises((ValueError, TypeError, rt.UnsupportedError), match=message):
        thunk(cloud(0, 5))
