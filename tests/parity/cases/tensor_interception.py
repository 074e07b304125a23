"""Tensor subclasses, the meta device and pytree paths: what libraries build on."""

import collections
import copy
import dataclasses
import io

import torch
import torch.nn.functional as F
from torch import nn
from torch.testing._internal.common_utils import TestCase
from torch.utils import _pytree as pytree

from support import raises, rand


class Tagged(torch.Tensor):
    pass


class Logged(torch.Tensor):
    calls = []

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        known = {torch.cat: "cat", torch.matmul: "matmul", F.linear: "linear", torch.Tensor.sum: "sum", F.gelu: "gelu"}
        if func in known:
            cls.calls.append(known[func])
        return super().__torch_function__(func, types, args, kwargs)


def case_results_keep_their_subclass():
    x, plain = rand(2, 3).as_subclass(Tagged), rand(2, 3)
    results = {
        "operator": lambda: x + 1,
        "reflected": lambda: plain * x,
        "method of a plain tensor": lambda: plain.add(x),
        "native function": lambda: torch.tanh(x),
        "list": lambda: torch.cat([plain, x]),
        "functional": lambda: F.softmax(x, 1),
        "index": lambda: x[0, 1:],
        "attribute": lambda: x.T,
        "tuple": lambda: x.max(1).values,
        "negation": lambda: ~(-x > 0),
        "plain again": lambda: x.as_subclass(torch.Tensor) + 1,
    }
    for label, make in results.items():
        yield label, lambda: (type(make()).__name__, make())


def case_gradients_and_writes_pass_through_a_subclass():
    leaf = rand(3).requires_grad_()
    hidden = (leaf * 2).as_subclass(Tagged)
    hidden += leaf
    hidden[0] = 5.0
    (hidden * hidden).sum().backward()
    return hidden, leaf.grad


def case_an_override_sees_each_outermost_call():
    x = rand(2, 2).as_subclass(Logged)
    F.gelu(F.linear(torch.matmul(torch.cat([x, x]), x), rand(2, 2))).sum()
    with torch._C.DisableTorchFunctionSubclass():
        quiet = torch.cat([x, x])
    return Logged.calls, type(quiet).__name__


def described(tensor):
    return tensor.device.type, tensor.is_meta, list(tensor.shape), tensor.dtype, tensor.requires_grad


def network():
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.Dropout(), nn.Flatten(), nn.Linear(16, 2)]
    return nn.Sequential(*layers)


def case_meta_operations_give_shapes():
    x = torch.empty(4, 6, device="meta", requires_grad=True)
    results = {
        "huge": lambda: torch.zeros(10**6, 10**6, device="meta").to(torch.bfloat16).normal_().detach().T,
        "product": lambda: x @ x.T,
        "index": lambda: x[1:, None, [0, 2]],
        "reduction": lambda: x.max(1).indices,
        "native function": lambda: torch.ones_like(torch.tanh(x)),
        "real factory": lambda: torch.zeros_like(x, device="cpu"),
        "moved": lambda: rand(2).to("meta").half(),
        "random": lambda: torch.randn_like(x) + torch.rand(6, device="meta"),
        "reshaped in place": lambda: x.detach().clone().unsqueeze_(0),
        "copied": lambda: copy.deepcopy(nn.Parameter(x.detach())),
    }
    for label, make in results.items():
        yield label, lambda: described(make())
    yield "text", lambda: (repr(x.detach().long()), x.stride(), x.is_contiguous(), x.data_ptr(), x.numel())


def case_meta_values_cannot_be_read():
    x, real = torch.ones(2, device="meta"), torch.ones(2)
    readers = (x.cpu, x.tolist, x.numpy, x[0].item, lambda: bool(x[0]), lambda: real.copy_(x), lambda: x.to("cpu"))
    return [raises(read) for read in readers]


def case_a_model_on_meta_draws_nothing():
    with torch.device("meta"):
        model = network()
        nn.init.trunc_normal_(model[0].weight)
        nn.init.orthogonal_(model[5].weight)
        output = model(torch.randn(2, 3, 4, 4))
    return described(output), [described(each) for each in model.state_dict().values()], torch.rand(3)


def case_a_model_leaves_meta():
    source, images = network().eval(), rand(2, 3, 4, 4)
    with torch.device("meta"):
        emptied, assigned = network().eval(), network().eval()
    emptied.to_empty(device="cpu").load_state_dict(source.state_dict())
    assigned.load_state_dict(source.state_dict(), assign=True)
    kinds = [type(model[0].weight) is nn.Parameter for model in (emptied, assigned)]
    return emptied(images), assigned(images), kinds, described(source.to("meta")[0].weight)


def case_a_checkpoint_loads_onto_meta():
    file = io.BytesIO()
    torch.save({"w": rand(3, 4)[1:].T}, file)
    file.seek(0)
    return described(torch.load(file, map_location="meta")["w"])


def case_pytree_paths():
    point = collections.namedtuple("point", "x y")

    @dataclasses.dataclass
    class Batch:
        inputs: object
        labels: object = None

    pytree.register_dataclass(Batch)
    tree = {"a": [1, point(2, 3)], 4: Batch((5,))}
    pairs, spec = pytree.tree_flatten_with_path(tree)
    rebuilt = pytree.tree_map_with_path(lambda path, leaf: leaf * len(path), tree)
    found = [(pytree.keystr(path), leaf, pytree.key_get(tree, path)) for path, leaf in pairs]
    return found, spec.num_leaves, rebuilt["a"], rebuilt[4].inputs, pytree.tree_all_only(int, bool, ["", 1])


def case_the_old_constructor_ignores_meta():
    with torch.device("meta"):
        return torch.Tensor([1.0, 2.0]).tolist()


def case_private_helpers_of_libraries():
    x, grad = rand(2, 3).softmax(1), rand(2, 3)
    yield "softmax", lambda: torch._softmax_backward_data(grad, x, 1, x.dtype)
    yield "checks", lambda: [raises(lambda: torch._check_tensor_all_with(ValueError, x > low, str)) for low in (0, 0.5)]
    yield "empty view", lambda: x.new_empty(0, 2).view(torch.int16)

    case = TestCase()
    pairs = [
        ({"a": [x, None, "b"]}, {"a": [x + 1e-7, None, "b"]}),
        (x, x + 1e-3),
        (x, x.double()),
        (x[0, 0] * 0, 0),
        ("a", "b"),
    ]
    yield "TestCase", lambda: [raises(lambda: case.assertEqual(*pair)) for pair in pairs]
