"""Idioms of third-party packages: probes of torch's state, storages, and dtypes as text."""

import sys

import torch
from torch import nn
from torch.utils._foreach_utils import _group_tensors_by_device_and_dtype
from torch.utils._pytree import SUPPORTED_NODES, _get_node_type
from torch.utils.dlpack import from_dlpack, to_dlpack
from torch.utils.flop_counter import FlopCounterMode

from support import ints, raises, rand


def case_dtypes_as_text():
    tensors = [rand(2), ints(3, 2), rand(2) > 0, rand(2).bfloat16()]
    return [[str(x.dtype)[6:], str(x.dtype).startswith("torch.int"), f"{x.dtype}", repr([x.dtype])] for x in tensors]


def case_no_transform_is_active():
    x = rand(2)
    functorch = torch._C._functorch
    return [
        torch._C._are_functorch_transforms_active(),
        torch._C._len_torch_dispatch_stack(),
        functorch.get_interpreter_stack(),
        functorch.is_batchedtensor(x),
        functorch.is_legacy_batchedtensor(x),
        functorch.is_functorch_wrapped_tensor(x),
        torch.autograd.forward_ad.unpack_dual(x).primal,
        torch.autograd.forward_ad.unpack_dual(x).tangent,
    ]


def case_tensor_queries():
    x = rand(2, 3)
    flags = [x.is_inference(), x.is_conj(), x.is_neg(), x.is_pinned(), x.is_same_size(x.T), x.is_same_size(x + 1)]
    return flags, torch.get_device(x), torch._shape_as_tensor(x), isinstance(x, torch.torch.Tensor)


def case_storages():
    x = rand(4, 5)
    relatives = [x, x[1:], x.T, x.detach()[2], x[0].expand(3, 5), x[1:].detach(), x.clone(), x.double(), torch.empty(0)]
    address = x.untyped_storage().data_ptr()
    for index, tensor in enumerate(relatives):
        raw, typed = tensor.untyped_storage(), tensor.storage()
        facts = [raw.data_ptr() == address, raw.nbytes(), len(raw), raw.element_size(), raw.device.type]
        facts += [typed.size(), typed.element_size(), typed.dtype, typed.untyped().size()]
        yield index, lambda: facts
    yield "sizeof", lambda: sys.getsizeof(x.untyped_storage()) - sys.getsizeof(rand(1).untyped_storage())


def case_tensors_on_storages():
    for options in ({}, {"count": 2, "offset": 1}, {"byte_order": "big", "offset": 2}):
        yield options, lambda: torch.ByteTensor(torch.ByteStorage.from_buffer(b"\x00ab\xff", **options))
    yield "empty", lambda: torch.ByteTensor(torch.ByteStorage.from_buffer(b""))
    yield "too short", lambda: raises(lambda: torch.ByteStorage.from_buffer(b"ab", count=3))
    yield "other dtype", lambda: raises(lambda: torch.FloatTensor(torch.ByteStorage.from_buffer(b"abcd")))
    yield "kind", lambda: [isinstance(x.storage(), torch.ByteStorage) for x in (rand(2), rand(2).byte())]
    source = bytearray(b"ab")
    storage = torch.ByteStorage.from_buffer(source)
    first, second = torch.ByteTensor(storage), torch.ByteTensor(storage.untyped())
    first += 1
    yield "a copy of the buffer, shared by its tensors", lambda: [list(source), second]
    x = rand(2, 3)
    yield "whole", lambda: [torch.Tensor(x[1].storage()), x.new(x.storage()), torch.IntTensor(x.untyped_storage())]


def case_dlpack_shares_memory():
    x = rand(2, 3)
    from_dlpack(to_dlpack(x)).add_(1)
    return x


def case_an_apply_override_recognises_casts():
    seen = []

    class Watcher(nn.Module):
        def _apply(self, fn):
            seen.append(
                [name for name in ("float", "double", "half", "bfloat16", "type") if f"Module.{name}" in str(fn)]
            )
            return super()._apply(fn)

    nn.Sequential(Watcher()).float().double().half().bfloat16().type(torch.float32).to(torch.float64)
    return seen


def case_parse_to():
    calls = [
        (("cpu",), {}),
        ((torch.float64, True), {}),
        ((rand(1),), {}),
        ((), {"device": "cpu", "non_blocking": True}),
    ]
    parsed = [torch._C._nn._parse_to(*args, **kwargs) for args, kwargs in calls]
    return [(device and device.type, *rest) for device, *rest in parsed]


def case_grouping_for_foreach():
    tensors = [rand(2), rand(3).double(), rand(1)]
    yield "empty", lambda: raises(lambda: _group_tensors_by_device_and_dtype([[]]))
    yield "uneven", lambda: raises(lambda: _group_tensors_by_device_and_dtype([tensors, tensors[:1]]))
    for with_indices in (False, True):
        groups = _group_tensors_by_device_and_dtype([tensors, [], [-x for x in tensors]], with_indices)
        yield with_indices, lambda: [groups[torch.device("cpu"), dtype] for dtype in (torch.float32, torch.float64)]


def case_pytree_node_types():
    return [_get_node_type(node) in SUPPORTED_NODES for node in ([], {}, rand(2), rand(2).max(0), "text")]


def case_a_flop_counter_that_never_ran():
    counter = FlopCounterMode(display=False, depth=2)
    return counter.get_total_flops(), counter.get_flop_counts()


def case_names_read_at_import():
    aten = torch.ops.aten
    return [
        len({aten._to_copy.default, aten.clone.default}),
        isinstance(torch.distributed.ReduceOp.SUM, torch.distributed.ReduceOp.RedOpType),
        isinstance(torch.__config__.show(), str),
        isinstance(torch.profiler.kineto_available(), bool),
    ]
