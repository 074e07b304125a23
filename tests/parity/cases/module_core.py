"""nn.Module's attribute rules, walks, modes, casts, copies and containers."""

import copy
import dataclasses
import pickle
import random
from collections import OrderedDict

import torch
from torch import nn

from support import module_grads, raises, rand


class Affine(nn.Module):
    def __init__(self, size=3):
        super().__init__()
        self.weight = nn.Parameter(rand(size))
        self.register_parameter("bias", None)
        self.register_buffer("count", torch.tensor(2))
        self.register_buffer("shift", rand(size), persistent=False)
        self.plain = rand(size)

    def forward(self, x):
        return x * self.weight + self.shift.to(x.dtype) + self.plain

    def extra_repr(self):
        return f"size={len(self.weight)}"


def layout(module):
    tables = module._parameters, module._buffers, module._modules
    return [list(table) for table in tables], sorted(module._non_persistent_buffers_set), list(module.state_dict())


def names(named):
    return [name for name, _ in named]


def case_random_assignments():
    values = [
        lambda: nn.Parameter(rand(2)),
        lambda: rand(2),
        lambda: nn.Buffer(rand(2)),
        lambda: nn.Buffer(rand(2), persistent=False),
        nn.Identity,
        lambda: None,
        lambda: 3,
    ]
    actions = [
        setattr,
        setattr,
        lambda module, name, value: delattr(module, name),
        nn.Module.register_parameter,
        nn.Module.register_buffer,
        nn.Module.add_module,
    ]
    chooser = random.Random(0)
    for trial in range(40):
        module, refused = nn.Module(), []
        for _ in range(8):
            action, name, value = chooser.choice(actions), chooser.choice("abc"), chooser.choice(values)()
            refused.append(raises(lambda: action(module, name, value)))
        yield trial, lambda: (refused, layout(module), [hasattr(module, name) for name in "abc"])


def case_names_that_paddle_uses():
    taken = "backward full astype sublayers float16 full_name set_dict _dtype _built _helper _transform _to_impl"
    for name in taken.split():
        for kind, value in {"module": Affine(), "parameter": nn.Parameter(rand(2)), "plain": 5}.items():
            module = Affine()
            setattr(module, name, value)
            yield (name, kind), lambda: (getattr(module, name) is value, module.double()(rand(3)), layout(module))
        module = nn.ModuleDict({name: Affine()})
        module[name].register_buffer(name, rand(1))
        yield (name, "registered"), lambda: (list(module.state_dict()), getattr(module[name], name))
    yield "absent", lambda: [hasattr(Affine(), name) for name in ("backward", "full", "_built")]


def case_bad_registrations():
    class Early(nn.Module):
        def __init__(self):
            self.weight = nn.Parameter(rand(1))

    module = Affine()
    calls = [
        Early,
        lambda: nn.Module(1),
        lambda: nn.Module()(rand(1)),
        lambda: module.register_buffer("a.b", None),
        lambda: module.register_buffer("", None),
        lambda: module.register_buffer("forward", None),
        lambda: module.add_module(1, None),
        lambda: module.train("yes"),
        lambda: module.to(torch.int64),
        lambda: nn.Parameter(torch.tensor([1])),
    ]
    return [raises(call) for call in calls]


def tied_tree():
    shared = Affine()
    tree = nn.ModuleDict({"a": shared, "b": nn.Sequential(Affine(), shared), "none": None})
    tree["b"][0].weight = shared.weight
    return tree


def case_walks():
    tree = tied_tree()
    for options in ({}, {"remove_duplicate": False}, {"prefix": "p"}):
        for walk in (tree.named_modules, tree.named_parameters, tree.named_buffers):
            yield (walk.__name__, options), lambda: names(walk(**options))
    yield "own", lambda: (names(tree.named_parameters(recurse=False)), names(tree.named_children()))
    yield (
        "paths",
        lambda: (tree.get_parameter("b.1.weight"), tree.get_buffer("a.count"), repr(tree.get_submodule("b.0"))),
    )
    yield "bad paths", lambda: [raises(lambda: get("a.plain")) for get in (tree.get_parameter, tree.get_buffer)]
    yield (
        "set",
        lambda: (tree.set_submodule("b.0", nn.Tanh()), repr(tree), raises(lambda: tree.set_submodule("a.plain", tree))),
    )
    parameters = Affine().parameters()
    yield "iterator", lambda: (next(parameters), list(parameters), bool(parameters))
    visited = []
    yield "apply", lambda: (tree.apply(lambda module: visited.append(type(module).__name__)) is tree, visited)


def case_modes_and_gradients():
    class Frozen(Affine):
        def train(self, mode=True):
            return super().train(False)

    net = nn.Sequential(Affine(), Frozen())
    modes = [[module.training for module in net.train(mode).modules()] for mode in (True, False)]
    net(rand(3)).sum().backward()
    net.zero_grad(set_to_none=False)
    zeroed = net[0].weight.grad.clone()
    net.zero_grad()
    return modes, zeroed, net[0].weight.grad, net.requires_grad_(False)[1].weight


def case_casts():
    casts = {
        "double": lambda m: m.double(),
        "round trip": lambda m: m.double().float(),
        "dtype": lambda m: m.to(torch.float64),
        "both": lambda m: m.to("cpu", torch.float64, True),
        "keywords": lambda m: m.to(device=torch.device("cpu"), dtype=torch.float64, non_blocking=True),
        "tensor": lambda m: m.to(rand(1, dtype=torch.float64)),
        "none": lambda m: m.to(None).to(memory_format=torch.contiguous_format).cpu().share_memory(),
        "type": lambda m: m.type(torch.DoubleTensor),
        "apply": lambda m: m._apply(lambda t: t * 2),
    }
    for label, cast in casts.items():
        module = Affine()
        weight = module.weight
        module(rand(3)).sum().backward()
        yield label, lambda: (cast(module).weight is weight, weight, module_grads(module, rand(3).to(weight.dtype)))
    yield "half", lambda: [tensor.dtype for tensor in Affine().half().state_dict().values()]


class Tagged(nn.Parameter):
    def __new__(cls, data, requires_grad=True, tag="none"):
        parameter = super().__new__(cls, data, requires_grad)
        parameter.tag = tag
        return parameter


def case_parameters():
    source = rand(2)
    parameter = nn.Parameter(source)
    source.mul_(2)
    parameter.note = "kept"
    restored, tagged = pickle.loads(pickle.dumps(parameter)), Tagged(rand(2), tag="t")
    probes = parameter, parameter * 1, parameter.data, source, tagged, restored, copy.deepcopy(parameter)
    return (
        [(probe, isinstance(probe, nn.Parameter), isinstance(probe, torch.Tensor)) for probe in probes],
        [isinstance(probe, Tagged) for probe in (parameter, tagged, copy.deepcopy(tagged))],
        (restored.note, tagged.tag, nn.Parameter(), nn.Parameter(torch.tensor([1]), requires_grad=False)),
    )


def case_copies_keep_ties():
    for label, duplicate in {"deepcopy": copy.deepcopy, "pickle": lambda m: pickle.loads(pickle.dumps(m))}.items():
        tree = tied_tree()
        twin = duplicate(tree)
        twin["a"].weight.data.mul_(2)
        ties = twin["a"] is twin["b"][1], twin["a"].weight is twin["b"][0].weight
        yield label, lambda: (ties, tree.state_dict(), module_grads(twin["b"], rand(3)), layout(twin["a"]))


def case_mixins_and_dataclasses():
    class Mixin:
        def __init__(self, size=0):
            self.size = size

        def backward(self):
            return "mixin"

    class Later(nn.Module, Mixin):
        call_super_init = True

    @dataclasses.dataclass(unsafe_hash=True)
    class Configured(nn.Module):
        size: int
        full: bool = False

        def __post_init__(self):
            super().__init__()
            self.inner = Affine(self.size)

    class Wrapper(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = Affine()

        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(self.inner, name)

    later = Later(size=4)
    return later.size, later.backward(), Configured(2).state_dict(), Configured(2, True).full, Wrapper().weight


def case_sequences():
    def parts():
        return [Affine(size) for size in (1, 2, 2, 3)]

    edits = {
        "slice": lambda c: c[1:3],
        "reversed": lambda c: type(c)().extend(list(reversed(c))),
        "delete": lambda c: (c.__delitem__(1), c)[1],
        "delete slice": lambda c: (c.__delitem__(slice(0, 2)), c)[1],
        "set": lambda c: (c.__setitem__(-1, nn.Tanh()), c)[1],
        "insert": lambda c: (c.insert(1, nn.Tanh()), c)[1],
        "pop": lambda c: (c.pop(0), c)[1],
        "append": lambda c: c.append(nn.Tanh()),
        "add": lambda c: c + c[:1],
        "empty": lambda c: c[:0],
        "tensor index": lambda c: c[torch.tensor(1)],
    }
    for label, edit in edits.items():
        yield ("sequential", label), lambda: repr(edit(nn.Sequential(*parts())))
        yield ("list", label), lambda: repr(edit(nn.ModuleList(parts())))
    named = nn.Sequential(OrderedDict(first=Affine(), second=nn.Tanh()))
    yield "named", lambda: (repr(named[1:]), repr(named * 2), module_grads(named, rand(3)), raises(lambda: named[2]))


def case_mappings():
    modules = nn.ModuleDict({"z": Affine(), "a": nn.Tanh()})
    modules.update([("m", nn.ReLU())])
    modules.pop("a")
    listed = nn.ParameterList([rand(2), nn.Parameter(rand(1, 2)), "text"])
    listed += [rand(3)]
    listed[0] = rand(4)
    keyed = nn.ParameterDict({"z": rand(1), "a": rand(2)})
    keyed["m"] = nn.Parameter(rand(2, 2))
    keyed.setdefault("n", rand(1))
    return (
        (list(modules), "z" in modules, repr(modules)),
        (len(listed), listed.state_dict(), list(listed[:2]), repr(listed)),
        (names(keyed.named_parameters()), repr(keyed), keyed.popitem(), keyed.get("x"), list(keyed | {"b": rand(1)})),
    )


def case_lazy_layers():
    layers = {
        "linear": (lambda: nn.LazyLinear(3), (2, 4)),
        "no bias": (lambda: nn.LazyLinear(3, bias=False), (2, 4)),
        "conv1d": (lambda: nn.LazyConv1d(4, 3, groups=2), (2, 4, 5)),
        "conv2d": (lambda: nn.LazyConv2d(3, kernel_size=2, padding=1), (2, 4, 4)),
        "transposed": (lambda: nn.LazyConvTranspose2d(4, 2, groups=2), (1, 2, 3, 3)),
        "batch norm": (nn.LazyBatchNorm2d, (2, 3, 2, 2)),
        "bare batch norm": (lambda: nn.LazyBatchNorm1d(affine=False), (4, 3)),
        "instance norm": (nn.LazyInstanceNorm1d, (2, 3, 4)),
    }
    for label, (make, shape) in layers.items():
        layer, loaded = make().float(), make()
        held, x = list(layer.parameters()), rand(*shape)
        yield label, lambda: (module_grads(layer, x), held, repr(layer), torch.rand(1))
        yield (label, "loaded"), lambda: (repr(loaded.load_state_dict(layer.state_dict())), loaded.state_dict())


def case_data_parallel():
    wrapped = nn.DataParallel(Affine(), device_ids=[0, 1])
    distributed = isinstance(wrapped, nn.parallel.DistributedDataParallel)
    return module_grads(wrapped, rand(2, 3)), list(wrapped.state_dict()), distributed
