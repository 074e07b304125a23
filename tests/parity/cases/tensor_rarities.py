"""Functions and tensor members that torch's operator samples do not reach."""

import os
import tempfile

import numpy as np
import torch

from support import exported, grads, ints, raises, rand

IN_PLACE = [
    torch.abs_, torch.acos_, torch.arccos_, torch.arcsin_, torch.arcsinh_, torch.arctan_, torch.arctanh_, torch.asin_,
    torch.asinh_, torch.atan_, torch.atanh_, torch.ceil_, torch.conj_physical_, torch.cos_, torch.cosh_, torch.deg2rad_,
    torch.erf_, torch.erfc_, torch.exp2_, torch.exp_, torch.expm1_, torch.fix_, torch.floor_, torch.frac_, torch.i0_,
    torch.log10_, torch.log1p_, torch.log2_, torch.log_, torch.logit_, torch.nan_to_num_, torch.neg_, torch.negative_,
    torch.rad2deg_, torch.reciprocal_, torch.relu_, torch.round_, torch.rsqrt_, torch.sigmoid_, torch.sin_, torch.sinc_,
    torch.sinh_, torch.sqrt_, torch.square_, torch.tan_, torch.tanh_, torch.trunc_, torch.zero_,
    lambda x: torch.acosh_(x.add_(1)),
    lambda x: torch.arccosh_(x.add_(1)),
    lambda x: torch.clamp_(x, max=0.5),
    lambda x: torch.clip_(x, 0.3, 0.5),
    lambda x: torch.clamp_min_(x, 0.5),
    lambda x: torch.clamp_max_(input=x, max=0.5),
    lambda x: torch.ldexp_(x, torch.tensor([1, 2, 3])),
    lambda x: torch.xlogy_(x, 3.0),
    lambda x: torch.fill_(x, 2),
    lambda x: torch.addmv_(x, torch.eye(3).flip(0), torch.arange(3.0), beta=2),
]  # fmt: skip


def case_in_place_functions():
    def on_a_row(function, x):
        whole = x.clone()
        row = whole[1]
        return whole, function(row) is row

    x, whole_numbers = rand(2, 3, low=0.1, high=0.9), ints(20, 5)
    return [
        [on_a_row(function, x) for function in IN_PLACE],
        [grads(lambda x, function=function: on_a_row(function, x), x) for function in (torch.sin_, torch.square_)],
        torch.gcd_(whole_numbers, torch.tensor(6)).clone(),
        torch.lcm_(whole_numbers, torch.tensor(4)),
        torch.detach_(x.clone().requires_grad_() * 2).requires_grad,
        torch.resize_as_(x.clone(), torch.ones(2, 2)),
        x.double().float_power_(1.5),
        x.clone().swapaxes_(0, 1),
        x.clone().swapdims_(0, 1),
        x.clone().as_strided_((2, 2), (1, 2), 1),
        torch.as_strided_(x.clone(), (3,), (2,)),
    ]


def case_copies_own_their_memory():
    def copies(x):
        base = x.clone()
        made = [
            torch.detach_copy(base.detach()),
            torch.select_copy(base, 1, -1),
            torch.slice_copy(base, 1, 1, None, 2),
            torch.split_copy(base, 3, 1),
            torch.view_as_real_copy(torch.view_as_complex_copy(base.detach().view(3, 2, 2))),
            torch.view_copy(base.t(), (2, 6)),
            torch.view_copy(base.detach(), torch.int32),
            base.narrow_copy(0, 1, 2),
            torch.put(base, torch.tensor([0, 5]), x[2, :2], accumulate=True),
        ]
        base.mul_(2)
        return made, base.unsafe_split_with_sizes([1, 2]), torch.unsafe_split_with_sizes(base, [1, 3], 1)

    return grads(copies, rand(3, 4))


def case_strides():
    x = rand(2, 3, 4)
    made = [
        torch.empty_strided((2, 3), (1, 4)),
        torch.empty_permuted((2, 3, 4), (2, 0, 1), dtype=torch.int64),
        x.new_empty_strided((3, 2), (1, 3)),
    ]
    views = [
        x,
        x.permute(2, 0, 1),
        x[1, :, 1:],
        x[1, 1:2].expand(5, 4),
        x.unfold(2, 2, 1),
        x.as_strided((2, 2), (1, 5), 3),
    ]
    return {
        "layouts": [(each.stride(), each.storage_offset(), each.is_contiguous()) for each in made + views],
        "orders": [each.dim_order() for each in made + views[:3]],
        "filled": [each.copy_(torch.arange(each.numel()).view(each.shape)) for each in made],
        "of a strided root": made[0].as_strided((2, 2), (4, 1)),
        "beyond a detached part": x[1].detach().as_strided((3,), (2,), 1),
        "set to": [x.is_set_to(x.view(2, 3, 4)), x.is_set_to(x.clone()), x[0].is_set_to(x[1])],
        "inverse": [torch.slice_inverse(x[:, 1:], x, 1, 1), x[:1].slice_inverse(x, 0, 0, 1)],
        "pointer": x.const_data_ptr() == x.data_ptr(),
        "outside": raises(lambda: x.as_strided((5, 5), (5, 1))),
    }


def case_python_functions_over_elements():
    x, y = rand(2, 3), rand(3)
    return [
        x.clone().apply_(lambda a: a * a),
        x.clone().map_(y, max),
        x.clone().map2_(y, x, lambda a, b, c: a - b * c),
        x.clone().module_load(y),
        x.module_load(y, assign=True),
        [x.is_ipu, x.is_maia, x.is_mtia, x.is_vulkan],
    ]


def case_norms():
    return grads(
        lambda x: [
            torch.frobenius_norm(x, [0, 2], keepdim=True),
            [torch.norm_except_dim(x, 2, dim) for dim in (0, 1, -1)],
            torch.norm_except_dim(x[0, 0], 1),
        ],
        rand(2, 3, 4),
    )


def case_symbolic_numbers():
    return [
        [torch.sym_int(-2.7), torch.sym_float(3), torch.sym_not(0), torch.sym_sqrt(9), torch.sym_ite(False, 1, 2)],
        [repr(torch.sym_max(3, 2.0)), torch.sym_min(3, 2), torch.sym_sum([1, 2, 3]), torch.sym_fresh_size(4)],
        [raises(lambda size=size: torch.sym_constrain_range(size, min=1, max=3)) for size in (0, 1, 4)],
        [raises(lambda size=size: torch.sym_constrain_range_for_size(size)) for size in (-1, 0)],
    ]


class Branching(torch.nn.Module):
    def forward(self, x):
        x = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * 2, (x,))
        count, x = torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x.cos()), (torch.tensor(0), x))
        return x * count * torch.sym_max(x.shape[0], 2)


def case_branches_and_loops():
    x = rand(3, 2, low=0.1)
    return [[Branching()(each), exported(Branching(), each)] for each in (x, -x)]


def case_from_file():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "values")
        np.arange(6, dtype=np.int32).tofile(path)
        private = torch.from_file(path, size=4, dtype=torch.int32).add_(10).clone()
        torch.from_file(path, shared=True, size=6, dtype=torch.int32)[1] = 7
        return private, np.fromfile(path, np.int32).tolist()
