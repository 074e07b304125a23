"""Graphviz text from static graphs, traces and backward graphs."""

import random
import re

import paddle
import pytest
from paddle.static import InputSpec

import paddlify_rt as rt
from paddlify_rt import fx, nn
from paddlify_rt._drawing.dot import Drawing
from paddlify_rt.third_party.torchviz import make_dot

ODD = 'a"]; evil -> x [label=<b>&lt;\\N\n\x00\\'


class Halved(rt.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return grad / 2


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleDict({ODD: nn.Linear(3, 2)})
        self.register_buffer("shift", rt.ones(2))

    def forward(self, x):
        x = Halved.apply(self.layers[ODD](x)) + self.shift
        while x.abs().sum() < 100:
            if x.sum() > 0:  # noqa: SIM108
                x = paddle.tanh(x) + x * 2
            else:
                x = x - 1
        return x, paddle.sin(x)


def labels(text):
    return dict(re.findall(r'^\t(n\d+) \[label="(.*)", fillcolor=\w+\];$', text, re.MULTILINE))


def edges(text):
    names = {node: label.partition("\\n")[0] for node, label in labels(text).items()}
    found = re.findall(r'^\t(n\d+) -> (n\d+)(?: \[label="(.*)"\])?;$', text, re.MULTILINE)
    return {(names[source], names[target], label) for source, target, label in found}


def test_a_static_graph_has_its_operations_shapes_state_and_blocks(tmp_path):
    model = Nested()
    text = rt.graph_to_dot(model, [InputSpec([None, 3], name="rows")], tmp_path / "model.dot")
    assert (tmp_path / "model.dot").read_text() == text
    assert {("shift", "add", "float32[2]"), ("sin", "output 1", "float32[?, 2]")} <= edges(text)
    assert ("while", "output 0", "float32[?, 2]") in edges(text)
    assert "rows\\nfloat32[?, 3]" in labels(text).values()
    assert sum(label.endswith(".weight\\nfloat32[2, 3]") for label in labels(text).values()) == 1
    blocks = re.findall(r'\{\n\tlabel="(.*)"|^\t(\})', text, re.MULTILINE)
    assert " ".join(map("".join, blocks)) == "Nested custom backward } body then } else } }"
    assert "forward" not in vars(model)


def test_a_function_is_drawn_from_example_tensors():
    text = rt.graph_to_dot(lambda x, power: x.sin() ** power, (rt.ones(2, dtype=rt.float64), 3))
    assert any(edge[1:] == ("sin", "float64[2]") for edge in edges(text))


def test_any_name_stays_one_label():
    def drawn(name):
        drawing = Drawing(name)
        with drawing.cluster(name):
            node = drawing.node("state", name)
        drawing.edge(node, node, name)
        return drawing.text()

    def outside_strings(text):
        return re.sub(r'"(\\[\\"n]|&amp;|[^"\\&])*"', "", text)

    generator = random.Random(0)
    for _ in range(200):
        text = drawn("".join(generator.choices([*ODD, "}", "{", "|", "中", "\r", "\ud800"], k=12)))
        assert outside_strings(text) == outside_strings(drawn("plain"))
        assert text.replace("\n", "").replace("\t", "").isprintable()


def test_a_trace_leaves_the_model_and_the_runtime_as_they_were():
    class Failing(nn.Linear):
        def forward(self, x, scale, **unused):
            self.cached = rt.relu(x @ self.weight.t()) * scale
            return x if self.cached else None

    model, before = Failing(2, 2), (rt.relu, paddle.tanh, nn.Module.__call__)
    with pytest.raises(fx.proxy.TraceError, match="cannot decide a branch"):
        fx.symbolic_trace(model, concrete_args={"scale": 2})
    assert (rt.relu, paddle.tanh, nn.Module.__call__) == before
    assert isinstance(model.weight, nn.Parameter) and not hasattr(model, "cached")


def test_a_trace_is_only_for_drawing():
    traced = fx.symbolic_trace(lambda x, *, shift: rt.ones(2) + x[:shift])
    drawer = fx.passes.graph_drawer.FxGraphDrawer(traced, ODD)
    assert "add\\ncall_function\\nfloat32[2]" in drawer.get_all_dot_graphs()[ODD].to_string()
    with pytest.raises(rt.UnsupportedError, match="has no graph"):
        _ = traced.graph
    with pytest.raises(rt.UnsupportedError, match="one style"):
        fx.passes.graph_drawer.FxGraphDrawer(traced, "name", normalize_args=True)
    with pytest.raises(KeyError, match="inside the main graph"):
        drawer.get_dot_graph("part")


def test_make_dot_says_what_it_cannot_show():
    weight = rt.ones(2, requires_grad=True)
    with pytest.warns(UserWarning, match="do not tell"):
        text = make_dot(weight.sin(), {"weight": weight}, show_saved=True).source
    assert edges(text) == {("weight", "SinBackward", ""), ("SinBackward", "float32[2]", "")}


@pytest.mark.parametrize(
    "call",
    [
        lambda: rt.graph_to_dot("model", []),
        lambda: rt.graph_to_dot(nn.ReLU(), rt.ones(2)),
        lambda: fx.symbolic_trace("model"),
        lambda: fx.symbolic_trace(nn.Sequential(), {"absent": 1}),
        lambda: fx.passes.graph_drawer.FxGraphDrawer(nn.ReLU(), "name"),
        lambda: make_dot([1]),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(TypeError, match=r"needs|must be|does not take"):
        call()
