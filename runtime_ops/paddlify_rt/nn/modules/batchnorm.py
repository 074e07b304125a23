"""Batch normalisation layers."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError

from .. import functional as F
from ._building import describe, new_parameter, reset_affine
from .module import Module

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "SyncBatchNorm", "_BatchNorm", "_NormBase"]


class _NormBase(Module):
    _version = 2

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        self.register_parameter("weight", new_parameter((num_features,), device, dtype, affine))
        self.register_parameter("bias", new_parameter((num_features,), device, dtype, affine and bias))
        buffers = {
            "running_mean": rt.zeros(num_features, device=device, dtype=dtype),
            "running_var": rt.ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": rt.zeros((), device=device, dtype=rt.int64),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            reset_affine(self.running_var, self.running_mean)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        if self.affine:
            reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        raise NotImplementedError

    def extra_repr(self) -> str:
        settings = describe(self, "eps", "momentum", "affine")
        return f"{self.num_features}, {settings}, bias={self.bias is not None}, " + describe(
            self, "track_running_stats"
        )

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        # Checkpoints older than version 2, and plain dictionaries, may lack the counter.
        if (
            self.track_running_stats
            and (local_metadata.get("version") or 0) < 2
            and self.num_batches_tracked is not None
        ):
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        if self.training and not self.track_running_stats:
            mean = variance = None
        elif self.training and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if momentum is None:
                momentum = 1 / self.num_batches_tracked.item()
        from_batch = self.training or (mean is None and variance is None)
        return self._run_batch_norm(input, mean, variance, from_batch, momentum or 0.0)

    def _run_batch_norm(self, input: Tensor, mean: Any, variance: Any, from_batch: bool, momentum: float) -> Tensor:
        return F.batch_norm(input, mean, variance, self.weight, self.bias, from_batch, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in (2, 3):
            raise ValueError(f"expected 2D or 3D input (got {input.ndim}D input)")


class BatchNorm2d(_BatchNorm):
    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim != 4:
            raise ValueError(f"expected 4D input (got {input.ndim}D input)")


class BatchNorm3d(_BatchNorm):
    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim != 5:
            raise ValueError(f"expected 5D input (got {input.ndim}D input)")


class SyncBatchNorm(_BatchNorm):
    """In training, the statistics are those of the batches of all ranks together."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2:
            raise ValueError(f"expected at least 2D input (got {input.ndim}D input)")

    def _run_batch_norm(self, input: Tensor, mean: Any, variance: Any, from_batch: bool, momentum: float) -> Tensor:
        if self.training and rt.distributed.is_initialized():
            if rt.distributed.get_world_size(self.process_group) > 1:
                from ._sync_batch_norm import sync_batch_norm

                return sync_batch_norm(
                    input, mean, variance, self.weight, self.bias, momentum, self.eps, self.process_group
                )
        elif self.training and paddle.distributed.is_initialized() and paddle.distributed.get_world_size() > 1:
            raise UnsupportedError("SyncBatchNorm needs a group from init_process_group, not from init_parallel_env")
        return super()._run_batch_norm(input, mean, variance, from_batch, momentum)

    @classmethod
    def convert_sync_batchnorm(cls, module: Any, process_group: Any = None) -> Any:
        converted = module
        if isinstance(module, _BatchNorm):
            settings = module.num_features, module.eps, module.momentum, module.affine, module.track_running_stats
            converted = SyncBatchNorm(*settings, process_group).train(module.training)
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(converted, name, getattr(module, name))
        for name, child in module.named_children():
            converted.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return converted
