"""The loop and the arithmetic that the built-in optimizers share."""

from __future__ import annotations

import ctypes
import numbers
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, is_tensor, native
from paddlify_rt._core.devices import on_cpu
from paddlify_rt._core.write import memory_changed

from . import _kernels as kernels
from .optimizer import Optimizer, ParamsT, _get_scalar_dtype

Options = dict[str, Any]
State = dict[str, Any]
_Conversion = Callable[[Tensor], Tensor]

_COMPLEX = (paddle.complex64, paddle.complex128)
_NON_NEGATIVE = (
    "lr",
    "eps",
    "weight_decay",
    "momentum",
    "alpha",
    "lr_decay",
    "momentum_decay",
    "initial_accumulator_value",
)


def affine(x: Tensor, factor: float, offset: float = 0.0) -> Tensor:
    return kernels.scale(x, factor, offset, True)


def affine_(x: Tensor, factor: float, offset: float = 0.0) -> Tensor:
    return kernels.scale_(x, factor, offset, True)


def add_scaled_(x: Tensor, other: Tensor, factor: float) -> Tensor:
    return kernels.add_(x, other if not is_tensor(factor) and factor == 1 else affine(other, factor))


def average_(mean: Tensor, sample: Tensor, decay: float) -> Tensor:
    """Move an exponential moving average towards a sample."""
    return add_scaled_(affine_(mean, decay), sample, 1 - decay)


def average_square_(mean: Tensor, sample: Tensor, decay: float) -> Tensor:
    return kernels.add_(affine_(mean, decay), kernels.multiply_(affine(sample, 1 - decay), sample))


def root(x: Tensor, eps: float, factor: float = 1.0) -> Tensor:
    """sqrt(x) * factor + eps"""
    return affine_(kernels.sqrt(x), factor, eps)


def descend_(param: Tensor, numerator: Tensor, denominator: Tensor, rate: float) -> None:
    kernels.add_(param, kernels.divide_(affine(numerator, -rate), denominator))


def with_decay(grad: Tensor, param: Tensor, options: Options) -> Tensor:
    """Apply weight decay: to the gradient, which is returned, or straight to the parameter if decoupled."""
    decay = options["weight_decay"]
    if not is_tensor(decay) and decay == 0:
        return grad
    if options.get("decoupled_weight_decay"):
        affine_(param, 1 - options["lr"] * decay)
        return grad
    return kernels.add_(affine(param, decay), grad)


def scalar(value: float) -> Tensor:
    """A counter or coefficient of the state. It lives on the host, where reading it waits for no device."""
    return paddle.to_tensor(float(value), dtype=_get_scalar_dtype(), place=paddle.CPUPlace())


def advance(state: State) -> float:
    step = state["step"]
    if not exporting() and step.dtype is paddle.float32 and step.stop_gradient and on_cpu(step) and not step.is_meta:
        # Two of Paddle's calls would cost as much as the update of a small parameter.
        counter = ctypes.c_float.from_address(step.data_ptr())
        counter.value += 1
        return counter.value
    return native.to_numpy(affine_(step, 1.0, 1.0)).item()


def check_betas(betas: Any) -> None:
    for index, beta in enumerate(betas):
        if not 0.0 <= beta < 1.0:
            raise ValueError(f"betas[{index}] must lie in [0, 1), but got {beta}")


def _gradient_to_read(param: Tensor) -> Tensor | None:
    """`param.grad`, without the handle of its own, which costs more to make than a small update does."""
    found = native.get_grad(param) if type(param).grad is Tensor.grad else None
    return found if found is not None and found.is_dense() and native.is_contiguous(found) else param.grad


def _is_like(value: Any, like: Tensor) -> bool:
    return is_tensor(value) and value.dtype == like.dtype


def _as_real(value: Any, like: Tensor) -> Any:
    return paddle.as_real(value) if _is_like(value, like) else value


class ParameterwiseOptimizer(Optimizer):
    """An optimizer that updates each parameter from its own gradient and state."""

    # Options that checkpoints of older torch releases lack, with the values that those releases implied.
    _implied_options: Options = {
        "maximize": False,
        "foreach": None,
        "fused": None,
        "capturable": False,
        "differentiable": False,
        "amsgrad": False,
        "nesterov": False,
        "centered": False,
        "decoupled_weight_decay": False,
    }

    def __init__(self, params: ParamsT, defaults: Options) -> None:
        if is_tensor(defaults.get("lr")) and defaults["lr"].shape.numel() != 1:
            raise ValueError("a tensor lr must have one element")
        for name in _NON_NEGATIVE:
            value = defaults.get(name, 0)
            if (isinstance(value, numbers.Real) or is_tensor(value)) and not float(value) >= 0:
                raise ValueError(f"{name} must not be negative, but got {value}")
        check_betas(defaults.get("betas", ()))
        if defaults.get("fused") and (defaults.get("differentiable") or defaults.get("foreach")):
            raise RuntimeError("fused excludes differentiable and foreach")
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            for name in self._implied_options.keys() & self.defaults.keys():
                group.setdefault(name, self._implied_options[name])
            for param in group["params"]:
                entries = self.state.get(param, {})
                for name in ("step", "mu_product", "eta", "mu"):
                    if isinstance(entries.get(name), (int, float)):
                        entries[name] = scalar(entries[name])

    def step(self, closure: Any = None) -> Any:
        loss = None
        if closure is not None:
            with rt.enable_grad():
                loss = closure()
        with rt.set_grad_enabled(bool(self.defaults.get("differentiable"))):
            for group in self.param_groups:
                self._step_group(group)
        return loss

    def _options_of(self, group: Options) -> Options:
        return self._completed({key: group[key] for key in self.defaults if key in group})

    @classmethod
    def _completed(cls, given: Options) -> Options:
        def plain(value: Any) -> Any:
            if isinstance(value, (tuple, list)):
                return [plain(item) for item in value]
            if not (is_tensor(value) and value.requires_grad and paddle.is_grad_enabled()):
                return value.item() if hasattr(value, "item") else value
            if not cls._differentiates_options:
                raise UnsupportedError(f"{cls.__name__} gives no gradient to its options; SGD, Adam and AdamW do")
            return value.reshape(())

        return {"differentiable": False, **cls._implied_options, **{key: plain(value) for key, value in given.items()}}

    def _step_group(self, group: Options) -> None:
        options = self._options_of(group)
        for param in group["params"]:
            grad = param.grad if options["differentiable"] else _gradient_to_read(param)
            if grad is None:
                continue
            if not grad.is_dense():
                raise UnsupportedError(f"{type(self).__name__} does not take Paddle's own sparse gradients")
            self._apply(param, grad, self._state_of(param, grad, options), options)

    @classmethod
    def _apply(cls, param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        splits = param.dtype in _COMPLEX and cls._splits_complex
        if param.dtype in kernels.HALVES and on_cpu(param):
            cls._apply_to_copies(param, grad, state, options, lambda x: x.float(), lambda x: x.to(param.dtype))
        elif splits and options["differentiable"]:
            cls._apply_to_copies(param, grad, state, options, lambda x: rt.view_as_real(x).clone(), rt.view_as_complex)
        else:
            grad = affine(grad, -1.0) if options["maximize"] else grad
            if splits:
                state = {key: _as_real(value, param) for key, value in state.items()}
                cls._step_parameter(paddle.as_real(param), paddle.as_real(grad), state, options)
            else:
                cls._step_parameter(param, grad, state, options)
            memory_changed(param)

    @classmethod
    def _apply_to_copies(
        cls, param: Tensor, grad: Tensor, state: State, options: Options, into: _Conversion, back: _Conversion
    ) -> None:
        """Step in another dtype. Half precision is thereby rounded once a step."""
        copy = into(param)
        copied_state = {key: into(value) if _is_like(value, param) else value for key, value in state.items()}
        cls._apply(copy, into(grad), copied_state, options)
        param.copy_(back(copy))
        for key, value in copied_state.items():
            if state.get(key) is None:
                state[key] = None if value is None else back(value)
            elif value is not state[key]:
                state[key].copy_(back(value))

    @classmethod
    def _apply_to_lists(
        cls, params: list[Tensor], grads: list[Any], states: dict[str, list[Any]], **given: Any
    ) -> None:
        """The functional form: a list for each key of the state, empty if the options leave that key unused."""
        if given.get("grad_scale") is not None or given.get("found_inf") is not None:
            raise UnsupportedError("functional optimizers do not support grad_scale or found_inf")
        with rt.set_grad_enabled(bool(given.get("differentiable")) and paddle.is_grad_enabled()):
            options = cls._completed(given)
            for index, param in enumerate(params):
                state = {key: values[index] for key, values in states.items() if values}
                cls._apply(param, grads[index].to_dense(), state, options)
                for key in filter(states.get, state):
                    states[key][index] = state[key]

    # Whether the real and imaginary parts of a complex parameter are optimised as separate numbers.
    _splits_complex = True
    _differentiates_options = False

    def _state_of(self, param: Tensor, grad: Tensor, options: Options) -> State:
        state = self.state[param]
        if not state:
            state["step"] = scalar(0)
            state.update(self._initial_state(param, options))
        return state

    def _initial_state(self, param: Tensor, options: Options) -> State:
        raise NotImplementedError

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        raise NotImplementedError


def zeros(param: Tensor, *names: str) -> State:
    return {name: filled(param, 0.0) for name in names}


def filled(param: Tensor, value: float) -> Tensor:
    """A tensor like the parameter, with `value` in the imaginary part too if it has one."""
    return rt.full_like(param, complex(value, value) if param.dtype in _COMPLEX else value)
