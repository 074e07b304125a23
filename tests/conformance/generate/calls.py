"""Write a call that torch's test data holds as objects as Python text over a list of inputs."""

import math
from dataclasses import dataclass, field

import torch

from conformance.trials import TIER_OF_DTYPE, Input, Trial

# The constructor arguments of the objects that samples pass as arguments, by id.
CONSTRUCTED = {}


class InexpressibleError(Exception):
    """A sample holds something that cannot be written as text."""


def resolve(name):
    value = torch
    for part in name.split(".")[1:]:
        value = getattr(value, part, None)
    return value


def remember_construction(kind):
    original = kind.__init__

    def construct(self, *args, **kwargs):
        original(self, *args, **kwargs)
        CONSTRUCTED[id(self)] = (self, args, kwargs)

    construct.__wrapped__ = original
    kind.__init__ = construct


def _array(tensor):
    plain = tensor.detach().to_dense()
    return (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy(force=True).copy()


def as_input(tensor, keep_storage=False):
    described = (_array(tensor), str(tensor.dtype)[6:], tensor.requires_grad)
    if tensor.layout != torch.strided:
        return Input(*described, str(tensor.layout)[6:])
    if keep_storage and tensor._base is not None and tensor.is_contiguous():
        return Input(*described, "window", (_array(tensor._base).ravel(), tensor.storage_offset()))
    if tensor.is_contiguous():
        return Input(*described)
    order = tuple(sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis)))
    return (
        Input(*described, "permuted", order) if tensor.permute(order).is_contiguous() else Input(*described, "stepped")
    )


class Writer:
    """Collects the tensors of the values that it writes."""

    def __init__(self, keep_storage=False):
        self.inputs, self._keep_storage = [], keep_storage

    def arguments(self, args, kwargs):
        return ", ".join([*map(self.text, args), *(f"{key}={self.text(value)}" for key, value in kwargs.items())])

    def text(self, value):
        if isinstance(value, torch.Tensor):
            if value.dtype == torch.complex32 or value.is_meta:
                raise InexpressibleError(f"a {value.dtype} tensor on {value.device}")
            self.inputs.append(as_input(value, self._keep_storage))
            return f"v[{len(self.inputs) - 1}]"
        if isinstance(value, torch.Size):
            return f"torch.Size({list(value)})"
        if isinstance(value, list):
            return f"[{self.arguments(value, {})}]"
        if isinstance(value, tuple):
            return f"({self.arguments(value, {})}{',' * (len(value) == 1)})"
        if isinstance(value, dict):
            return f"dict({self.arguments((), value)})"
        if isinstance(value, slice):
            return f"slice({self.arguments((value.start, value.stop, value.step), {})})"
        return self._scalar(value)

    def _scalar(self, value):
        if isinstance(value, complex):
            return f"complex({self.text(value.real)}, {self.text(value.imag)})"
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        if value is None or value is ... or isinstance(value, (int, str, range)):
            return repr(value)
        if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
            return str(value)
        if isinstance(value, torch.device):
            return f"torch.device('{value}')"
        if id(value) in CONSTRUCTED:
            return f"torch.nn.{type(value).__name__}({self.arguments(*CONSTRUCTED[id(value)][1:])})"
        if hasattr(value, "item"):
            return self.text(value.item())
        for prefix in ("torch.nn.functional", "torch"):
            if resolve(name := f"{prefix}.{getattr(value, '__name__', '')}") is value:
                return name
        raise InexpressibleError(repr(value))


@dataclass(frozen=True)
class Call:
    """A call of a torch name. A method's receiver is its first argument."""

    name: str
    args: tuple
    kwargs: dict = field(default_factory=dict)
    form: str = "plain"
    writes_first: bool = False
    operator: str = ""

    @property
    def is_method(self):
        return self.name.startswith("torch.Tensor.")

    @property
    def member(self):
        return self.name.rpartition(".")[2]

    def run(self):
        return resolve(self.name)(*self.args, **self.kwargs)

    def _code(self, writer):
        if self.operator or not self.is_method:
            return f"{self.operator or self.name}({writer.arguments(self.args, self.kwargs)})"
        receiver = writer.text(self.args[0])
        if self.member == "__getitem__":
            return f"{receiver}[{writer.text(self.args[1])}]"
        if not callable(resolve(self.name)):
            return f"{receiver}.{self.member}"
        return f"{receiver}.{self.member}({writer.arguments(self.args[1:], self.kwargs)})"

    def trial(self, dtype, **details):
        writer = Writer(keep_storage=self.member.startswith("as_strided"))
        code = self._code(writer)
        written = (0,) if self.writes_first else ()
        if self.form == "out":
            count = len(self.kwargs["out"]) if isinstance(self.kwargs["out"], tuple) else 1
            written = tuple(range(len(writer.inputs)))[-count:]
        inputs = tuple(writer.inputs)
        return Trial(self.name, code, inputs, dtype, TIER_OF_DTYPE[dtype], self.form, written=written, **details)
