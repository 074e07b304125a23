"""In-place initialisers. Each draws from the random stream exactly as torch 2.16 does."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor

__all__ = [
    "_calculate_correct_fan", "_calculate_fan_in_and_fan_out", "_no_grad_fill_", "_no_grad_normal_",
    "_no_grad_trunc_normal_", "_no_grad_uniform_", "_no_grad_zero_", "calculate_gain", "constant", "constant_", "dirac",
    "dirac_", "eye", "eye_", "kaiming_normal", "kaiming_normal_", "kaiming_uniform", "kaiming_uniform_", "normal",
    "normal_", "ones_", "orthogonal", "orthogonal_", "sparse", "sparse_", "trunc_normal_", "uniform", "uniform_",
    "xavier_normal", "xavier_normal_", "xavier_uniform", "xavier_uniform_", "zeros_",
]  # fmt: skip

_GAINS = {
    **{f"conv{kind}{rank}d": 1 for kind in ("", "_transpose") for rank in (1, 2, 3)},
    "linear": 1,
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 0.75,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, (int, float)):
            raise ValueError(f"the negative slope must be a number, not {param!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"no gain is known for the nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError("fan in and fan out need a tensor of at least 2 dimensions")
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Tensor:
    with paddle.no_grad():
        return tensor.uniform_(a, b, generator=generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Tensor:
    with paddle.no_grad():
        return tensor.normal_(mean, std, generator=generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    with paddle.no_grad():
        return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    return _no_grad_fill_(tensor, 1.0)


def zeros_(tensor: Tensor) -> Tensor:
    with paddle.no_grad():
        return tensor.zero_()


def _overwrite(tensor: Tensor, values: Tensor) -> Tensor:
    with paddle.no_grad():
        return tensor.copy_(values)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, generator: Any = None
) -> Tensor:
    """Rejection sampling. Every round draws a whole tensor, and fills the cells that are still rejected."""
    if not a - 2 * std <= mean <= b + 2 * std:
        warnings.warn("trunc_normal_: the mean lies over 2 std outside [a, b]", stacklevel=2)

    if tensor.is_meta:
        return tensor

    def blank() -> Tensor:
        return rt.empty(list(tensor.shape), dtype=tensor.dtype, device=tensor.device)

    def propose_normal() -> tuple[Tensor, Tensor]:
        values = blank().normal_(mean, std, generator=generator)
        return values, (values < a) | (values > b)

    def propose_uniform() -> tuple[Tensor, Tensor]:
        values = blank().uniform_(a, b, generator=generator)
        peak = min(max(mean, a), b)
        log_density = ((values - mean) / std) ** 2 * -0.5 + 0.5 * ((peak - mean) / std) ** 2
        return values, blank().uniform_(generator=generator).log() > log_density

    mass = (math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))) / 2
    propose = propose_normal if mass > 0.3 else propose_uniform
    result, rejected = propose()
    while rejected.any():
        values, rejected_again = propose()
        result, rejected = rt.where(rejected, values, result), rejected & rejected_again
    return _overwrite(tensor, result)


_no_grad_uniform_ = uniform_
_no_grad_normal_ = normal_
_no_grad_trunc_normal_ = trunc_normal_
_no_grad_fill_ = constant_
_no_grad_zero_ = zeros_


def eye_(tensor: Tensor) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError("eye_ needs a tensor of 2 dimensions")
    return _overwrite(tensor, rt.eye(*tensor.shape, device=tensor.device))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    if tensor.ndim not in (3, 4, 5):
        raise ValueError("dirac_ needs a tensor of 3, 4 or 5 dimensions")
    outputs, inputs, *kernel = tensor.shape
    if outputs % groups:
        raise ValueError("dirac_ needs a first dimension that groups divides")
    values = rt.zeros(list(tensor.shape), device=tensor.device)
    centre = (slice(None), slice(None), *(size // 2 for size in kernel))
    values[centre] = rt.eye(outputs // groups, inputs, device=tensor.device).repeat(groups, 1)
    return _overwrite(tensor, values)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: Any = None
) -> Tensor:
    if 0 in tensor.shape:
        return tensor
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: Any = None
) -> Tensor:
    if 0 in tensor.shape:
        return tensor
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Any = None) -> Tensor:
    if tensor.ndim < 2:
        raise ValueError("orthogonal_ needs a tensor of at least 2 dimensions")
    if 0 in tensor.shape:
        return tensor
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    noise = rt.empty(rows, columns, dtype=tensor.dtype, device=tensor.device).normal_(0, 1, generator=generator)
    q, r = paddle.linalg.qr(noise.t() if rows < columns else noise)
    q = q * paddle.sign(paddle.diagonal(r))  # This makes the factorisation unique.
    return _overwrite(tensor, (q.t() if rows < columns else q).reshape(list(tensor.shape)) * gain)


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Any = None) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError("sparse_ needs a tensor of 2 dimensions")
    rows, columns = tensor.shape
    _no_grad_normal_(tensor, 0.0, std, generator)
    with paddle.no_grad():
        for column in range(columns):
            tensor[rt.randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _old_spelling(initialiser: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(initialiser)
    def warn_and_run(*args: Any, **kwargs: Any) -> Tensor:
        name = initialiser.__name__
        warnings.warn(f"nn.init.{name[:-1]} is deprecated: use nn.init.{name}", FutureWarning, stacklevel=2)
        return initialiser(*args, **kwargs)

    warn_and_run.__name__ = warn_and_run.__qualname__ = initialiser.__name__[:-1]
    return warn_and_run


uniform = _old_spelling(uniform_)
normal = _old_spelling(normal_)
constant = _old_spelling(constant_)
eye = _old_spelling(eye_)
dirac = _old_spelling(dirac_)
xavier_uniform = _old_spelling(xavier_uniform_)
xavier_normal = _old_spelling(xavier_normal_)
kaiming_uniform = _old_spelling(kaiming_uniform_)
kaiming_normal = _old_spelling(kaiming_normal_)
orthogonal = _old_spelling(orthogonal_)
sparse = _old_spelling(sparse_)
