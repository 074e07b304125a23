"""Quantization, compiling and graph drawing: whole systems that Paddle's community asked for."""

import copy
import functools
import io
import itertools
import pickle
import random
import re

import torch
import torch.nn.functional as F
from torch import fx, nn
from torch.ao import quantization
from torch.autograd.function import once_differentiable
from torch.fx.passes.graph_drawer import FxGraphDrawer
from torch.nn.functional import gelu
from torchviz import make_dot

from support import each_frozen, exported, grads, ints, module_grads, raises, rand, training_record

INF, NAN = float("inf"), float("nan")
QUANTIZED = torch.qint8, torch.quint8, torch.qint32
ON_TORCH = type(torch.zeros(1)).__module__.startswith("torch")


def opened(q):
    """All that a quantized tensor holds."""
    if isinstance(q, (tuple, list)):
        return [opened(part) for part in q]
    if not q.is_quantized:
        return q
    if q.qscheme() == torch.per_tensor_affine:
        grid = q.q_scale().hex(), torch.q_zero_point(q)
    else:
        grid = q.q_per_channel_scales(), q.q_per_channel_zero_points(), q.q_per_channel_axis()
    return q.int_repr(), torch.dequantize(q).view(torch.int32), str(q.dtype), str(q.qscheme()), grid


def per_tensor(*shape, scale=0.05):
    return torch.quantize_per_tensor(rand(*shape), scale, 3, torch.qint8)


def per_channel(zero_points=(100, 120, 90)):
    return torch.quantize_per_channel(
        rand(2, 3, 2), torch.tensor([0.1, 0.02, 0.3]), torch.tensor(zero_points), 1, torch.quint8
    )


def case_h52_quantize():
    for dtype, trial in itertools.product(QUANTIZED, range(4)):
        scale, zero = random.uniform(0.001, 2), random.randrange(100)
        ties = (ints(600, 2, 40) - 300 + 0.5) * scale
        scales, zeros = torch.tensor([scale, scale / 3]), torch.tensor([zero, 1])
        yield (dtype, trial), lambda: opened(torch.quantize_per_tensor(ties, scale, zero, dtype))
        yield "channels", lambda: opened(torch.quantize_per_channel(ties, scales, zeros, 0, dtype))
        if dtype is not torch.qint32:
            yield "real zeros", lambda: opened(torch.quantize_per_channel(ties, scales, zeros + 0.25, 0, dtype))
    x = torch.tensor([[NAN, INF, -INF, 1e20, 0.5]])
    for dtype in QUANTIZED:
        yield "extremes", lambda: opened(torch.quantize_per_tensor(x, torch.tensor(1.0), torch.tensor(3), dtype))
        yield "extremes", lambda: opened(torch.quantize_per_channel(x, torch.ones(1), torch.tensor([3]), 0, dtype))
    yield "list", lambda: torch.dequantize(torch.quantize_per_tensor([x, rand(0)], scales, zeros, torch.qint8))
    yield "plain", lambda: (ints(4, 2).dequantize(), rand(1).dtype == torch.qint8, torch.iinfo(torch.quint8).max)
    yield (
        "no gradient",
        lambda: grads(lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8).dequantize(), rand(2)),
    )


def case_h52_dynamic():
    samples = rand(9), rand(9).abs(), -rand(9).abs(), rand(9) * 1e-4, rand(9).abs() * 1e-4, torch.zeros(2)
    for x, dtype, reduce_range in itertools.product(samples, QUANTIZED[:2], (False, True)):
        yield dtype, lambda: opened(torch.quantize_per_tensor_dynamic(x, dtype, reduce_range))
    yield "half", lambda: torch.quantize_per_tensor_dynamic(rand(3), torch.float16, False)


def case_h52_operations():
    q, other, channels = per_tensor(2, 4), per_tensor(2, 4, scale=0.02), per_channel()
    yield (
        "facts",
        lambda: (
            (tuple(q.shape), q.size(1), q.dim(), len(q), q.numel(), q.element_size(), q.type(), q.is_floating_point()),
            (
                torch.is_tensor(q),
                isinstance(q, torch.Tensor),
                q.requires_grad,
                q.device.type,
                q[0, 1].item(),
                bool(q[0, 1]),
            ),
        ),
    )
    yield "moves", lambda: opened([q.T, q.view(-1), torch.transpose(q, 0, 1), q.unsqueeze(0), q.chunk(2), list(q)])
    yield "copies", lambda: opened([q.data, q.cpu(), channels.clone(), channels.to("cpu"), q[:, 1:], q[ints(2, 3)]])
    yield "order", lambda: opened([q.max(), q.min(1), q.sort(), torch.topk(q, 2)])
    yield "limits", lambda: opened([q.relu(), torch.relu(q), nn.ReLU()(q), q.clamp(-0.3, 0.4), q.clone().relu_()])
    yield "joins", lambda: opened([torch.cat([q, q], 1), torch.stack([q, q]), torch.cat([q, other])])
    yield (
        "comparisons",
        lambda: (q == q, q > 0, q.le(other), torch.equal(q, q.clone()), q.equal(other), q.equal(channels)),
    )
    yield "channels", lambda: opened([channels[:, 1], channels[:, 1:], channels[:1], channels[:, 2:]])
    written = q.clone()
    written[0] = rand(4)
    written[1, 2:] = q[0, :2]
    yield "writes", lambda: opened([written, q.clone().copy_(other), q.clone().copy_(rand(2, 4))])


def case_h52_printing_and_saving():
    samples = [per_tensor(2, 4), per_tensor(), per_tensor(0, 2), per_channel(), per_channel((1.5, 2.0, 0.25))]
    file = io.BytesIO()
    torch.save([samples, torch.qint8, torch.per_channel_symmetric], file)
    loaded, dtype, scheme = torch.load(io.BytesIO(file.getvalue()))
    copies = loaded[:4], copy.deepcopy(samples), pickle.loads(pickle.dumps(samples[:4]))
    holder, twin = nn.Module(), nn.Module()
    holder.register_buffer("weight", per_tensor(3))
    twin.register_buffer("weight", per_tensor(3, scale=0.5))
    twin.to("cpu").load_state_dict(holder.state_dict())
    return list(map(str, samples)), opened(copies), dtype is torch.qint8, str(scheme), opened(twin.weight)


def case_h52_bad_arguments():
    q, x, one = per_tensor(2), rand(1, 2), torch.ones(1)
    calls = (
        lambda: torch.quantize_per_tensor(x.double(), 0.1, 0, torch.qint8),
        lambda: torch.quantize_per_tensor(x, 0.1, 0, torch.int8),
        lambda: torch.quantize_per_tensor(x, 0.1, 128, torch.qint8),
        lambda: torch.quantize_per_channel(x, one, one.long(), -1, torch.qint8),
        lambda: torch.quantize_per_channel(x, one, one.long(), 1, torch.qint8),
        lambda: torch.quantize_per_channel(x, one, -one.long(), 0, torch.quint8),
        lambda: torch.quantize_per_tensor_dynamic(x, torch.qint32, False),
        lambda: torch.quantize_per_tensor_dynamic(x * NAN, torch.qint8, False),
        lambda: torch._make_per_tensor_quantized_tensor(x, 0.1, 0),
        lambda: torch.cat([q, x[0]]),
        lambda: q.copy_(per_channel()),
        lambda: q + q,
        lambda: q.to(torch.float32),
        lambda: q.sum(),
        lambda: q.q_per_channel_axis(),
        lambda: per_channel().q_scale(),
        lambda: x.int_repr(),
    )
    return [raises(call) for call in calls]


def observed(observer):
    ranges = []
    for x in (rand(3, 4), rand(0, 4), rand(3, 4, dtype=torch.float64) * 3 + 1):
        observer(x)
        ranges.append(observer.calculate_qparams())
    restored = copy.deepcopy(observer)
    if hasattr(restored, "min_val"):
        restored.reset_min_max_vals()
    blank = restored.calculate_qparams()
    restored.load_state_dict(observer.state_dict())
    return ranges, blank, restored.state_dict(), observer.quant_min, observer.quant_max, repr(observer)[:20]


def trained(activation, weight):
    class Aware(nn.Linear):
        def forward(self, x):
            return self.after(F.linear(self.stub(x), self.rounding(self.weight), self.bias))

    def build():
        layer = Aware(4, 3)
        layer.stub, layer.rounding, layer.after = quantization.QuantStub(), weight(), activation()
        return quantization.QuantWrapper(layer)

    model, x = build(), rand(5, 4)
    record, restored = training_record(model, lambda model: model(rand(5, 4))), build()
    restored.load_state_dict(dict(model.state_dict()))
    frozen = restored.apply(quantization.disable_observer)(x * 4), exported(restored, x * 4)
    plain = restored.apply(quantization.disable_fake_quant)(x)
    restored.apply(quantization.enable_fake_quant).apply(quantization.enable_observer)
    return record, frozen, plain, restored(x)


def case_h53_fake_quantize_per_channel():
    x, scales, zeros = rand(2, 3, 4), torch.tensor([0.1, 0.02, 0.5]), torch.tensor([0, 5, -3], dtype=torch.int32)
    yield "function", lambda: grads(lambda x: torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, -8, 7), x)
    schemes = torch.per_channel_affine, torch.per_channel_symmetric, torch.per_channel_affine_float_qparams
    for scheme, axis in zip(schemes, (0, 1, -1)):
        yield scheme, lambda: observed(quantization.PerChannelMinMaxObserver(axis, qscheme=scheme))
        yield (
            scheme,
            lambda: observed(quantization.MovingAveragePerChannelMinMaxObserver(0.3, axis, torch.qint8, scheme)),
        )
    yield "training", lambda: trained(nn.Identity, quantization.default_per_channel_weight_fake_quant)


def case_h54_fake_quantize_by_range():
    x = torch.tensor([0.25, 0.75, -0.25, 1.3, 9.0, -9.0])
    yield "function", lambda: grads(lambda x: torch.fake_quantize_per_tensor_affine(x, 0.5, 1, -4, 6), x)
    for options in (
        {},
        {"dtype": torch.qint8, "reduce_range": True},
        {"qscheme": torch.per_tensor_symmetric},
        {"qscheme": torch.per_tensor_symmetric, "quant_min": 0, "quant_max": 15, "eps": 0.6},
        {"dtype": torch.int16},
    ):
        yield "observer", lambda: observed(torch.quantization.MinMaxObserver(**options))
    yield "presets", lambda: [observed(make()) for make in quantization.default_per_channel_qconfig]
    yield "fixed", lambda: observed(quantization.FixedQParamsObserver(0.1, 3))
    by_range = quantization.FakeQuantize.with_args(observer=quantization.MinMaxObserver, quant_min=0, quant_max=15)
    yield "training", lambda: trained(by_range, by_range)


def case_h55_fake_quantize_by_moving_average():
    late = quantization.MovingAverageMinMaxObserver.with_callable_args(averaging_constant=lambda: 0.4)
    yield "observer", lambda: observed(late.with_args(dtype=torch.qint8).with_callable_args(eps=lambda: 1e-3)())
    yield "training", lambda: trained(*quantization.default_qat_qconfig)
    yield "printing", lambda: str(quantization.default_weight_fake_quant())
    calls = (
        lambda: quantization.MinMaxObserver(dtype=torch.float32),
        lambda: quantization.MinMaxObserver(qscheme=torch.per_channel_affine),
        lambda: quantization.MinMaxObserver(qscheme="affine"),
        lambda: quantization.MinMaxObserver(quant_min=1, quant_max=9),
        lambda: quantization.MinMaxObserver(torch.qint8, quant_min=-200, quant_max=200),
        lambda: quantization.MinMaxObserver(qscheme=torch.per_tensor_symmetric, reduce_range=True),
        lambda: quantization.MovingAverageMinMaxObserver(is_dynamic=True),
        lambda: quantization.PerChannelMinMaxObserver(is_dynamic=True),
        lambda: quantization.FixedQParamsObserver(0.1, 0, is_dynamic=True),
        lambda: quantization.FakeQuantize(quant_min=-1, quant_max=9),
        lambda: quantization.QConfig(quantization.MinMaxObserver(), None),
    )
    yield "bad arguments", lambda: [raises(call) for call in calls]


class Surrogate(torch.autograd.Function):
    """Its backward pass is not the derivative, nor even linear."""

    @staticmethod
    def forward(ctx, x, limit, weight):
        ctx.save_for_backward(x, None, weight)
        ctx.limit, ctx.extras = limit, {"positive": x > 0, "shape": x.shape}
        return (x * weight).round()

    @staticmethod
    @once_differentiable
    def backward(ctx, grad):
        x, _, weight = ctx.saved_tensors
        for_x = (grad * weight * ctx.extras["positive"]).clamp(max=ctx.limit).reshape(ctx.extras["shape"])
        return for_x if ctx.needs_input_grad[0] else None, None, (grad * x).double()


class Several(torch.autograd.Function):
    @staticmethod
    def forward(x, y):
        return x * 2, x + y, x.argmax(1), y.exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.mark_non_differentiable(output[3])
        ctx.save_for_backward(output[0])

    @staticmethod
    def backward(ctx, first, second, index, last):
        return first * ctx.saved_tensors[0] + second + last, None


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        if grad.norm() > 1:
            grad = grad / grad.norm()
        return -grad


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return grad * 5


class Custom(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.gain = nn.Linear(3, 3), nn.Parameter(rand(3) * 4)

    def forward(module, x):
        hidden = module.layer(Reversal.apply(x))
        Doubling.apply(hidden)
        first, _, _, last = Several.apply(Surrogate.apply(hidden, 0.3, module.gain), hidden)
        return first + last.tanh()


def static(model, spec=None):
    """On Paddle, the model as one static graph. Its numbers must be those of eager torch."""
    if ON_TORCH:
        return model
    import paddle

    return paddle.jit.to_static(model, spec and [paddle.static.InputSpec(spec)], full_graph=True)


def case_h50_custom_functions_in_graphs():
    def rounded(x, weight):
        return Surrogate.apply(x, 0.2, weight)

    def several(x):
        return Several.apply(x, x.detach())

    yield "module", lambda: training_record(static(Custom(), [None, 3]), lambda model: model(rand(4, 3)))
    yield "frozen", lambda: each_frozen(static(rounded), rand(2, 3), rand(3) * 4)
    yield "outputs", lambda: grads(static(several), rand(2, 3))
    yield "saved", lambda: exported(Custom(), rand(4, 3))
    yield "compiled", lambda: module_grads(torch.compile(Custom(), disable=ON_TORCH), rand(4, 3))["grads"]
    # torch 2.16 has dropped `jit.trace`, which earlier releases let run a Function.
    yield "traced", lambda: module_grads(Custom() if ON_TORCH else torch.jit.trace(Custom(), None), rand(4, 3))


def case_w_compile():
    model, x = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2)), rand(4, 3)
    # Only the wrappers are compared: tracing takes torch many seconds.
    wrapped = torch.compile(model, backend="eager", fullgraph=True, dynamic=False)
    yield "keys", lambda: (wrapped.state_dict(), [name for name, _ in wrapped.named_modules()], len(wrapped))
    yield "copy", lambda: list(copy.deepcopy(wrapped).state_dict())
    yield "decorator", lambda: list(torch.compile(backend="eager")(model).state_dict())
    yield "disabled", lambda: torch.compile(model=model, disable=True) is model
    wrapped.note = 1
    yield "attributes", lambda: ("note" in dir(wrapped), delattr(wrapped, "note"), hasattr(model, "note"))

    @torch.compile(backend="eager", recompile_limit=4)
    def function(x):
        return x.sin() * 2

    yield "function", lambda: (function.__name__, grads(function, x))
    model.compile(backend="eager")
    yield (
        "method",
        lambda: (list(model.state_dict()), torch.compile(functools.partial(torch.add, x), backend="eager")(x)),
    )
    yield (
        "bad",
        lambda: (raises(lambda: torch.compile(model, mode="default", options={})), raises(lambda: torch.compile(3))),
    )


@fx.wrap
def opaque(x):
    return x if x.sum() > 0 else -x


class Drawn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
        self.gain, self.activation = nn.Parameter(rand(4)), F.relu

    def forward(self, x, *, flip):
        rows, _ = x.shape
        hidden = self.activation(self.stem(x)) * self.gain
        self.last = hidden = torch.tanh(hidden) + 2 * gelu(opaque(hidden))[:, :rows]
        return torch.cat([hidden, hidden.flip(0) if flip else hidden], dim=1).view(rows, -1)


def steps_in(graph):
    """The kind of each step, the names of the layers' state, and the number of edges."""
    labels = [node.get_label() or "" for node in graph.get_nodes()]
    kinds = [re.findall("placeholder|get_attr|call_[a-z]+|output", label)[:1] for label in labels]
    return (
        sorted(kind for found in kinds for kind in found),
        len(graph.get_edges()),
        "stem.0.weight" in "".join(labels).replace("m_0", "m.0"),
    )


def case_h51_fx_drawing():
    model, x = Drawn(), rand(4, 3)
    traced = fx.symbolic_trace(Pinned(model))
    for options in ({}, {"ignore_getattr": True, "ignore_parameters_and_buffers": True}):
        yield options, lambda: steps_in(FxGraphDrawer(traced, "drawn", **options).get_dot_graph())
    yield "runs", lambda: (traced(x), sorted(traced.state_dict()), model(x, flip=False))
    yield "function", lambda: steps_in(FxGraphDrawer(fx.symbolic_trace(lambda x: -x.T), "f").get_main_dot_graph())
    for untraceable in (lambda x: x if x.sum() else x, lambda x: [*x], lambda x: nn.ReLU()(x)):
        yield "refused", lambda: raises(lambda: fx.symbolic_trace(untraceable))


class Pinned(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x, flip=True)


def case_h51_torchviz():
    model, x = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)), rand(5, 3).requires_grad_()
    model[0].bias.requires_grad_(False)
    graph = make_dot((model(x), rand(7)), params=dict(model.named_parameters()))
    shapes = re.findall(r"[(\[](\d[\d, ]*)[)\]]", graph.source)
    names = [name for name, _ in model.named_parameters() if name in graph.source]
    return type(graph).__name__, sorted(shapes), names, "TanhBackward" in graph.source
