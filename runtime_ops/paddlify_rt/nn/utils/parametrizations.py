"""Ready-made parametrizations: weight norm, spectral norm and orthogonality."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, from_array, is_tensor, to_array, wrap_dim
from paddlify_rt.nn.modules.module import Module

from . import _norms
from .parametrize import register_parametrization

__all__ = ["_Orthogonal", "_SpectralNorm", "_WeightNorm", "orthogonal", "spectral_norm", "weight_norm"]


def _tensor_named(module: Any, name: str) -> Tensor:
    tensor = getattr(module, name, None)
    if not is_tensor(tensor):
        raise ValueError(f"{type(module).__name__} has no parameter or buffer {name!r}")
    return tensor


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return rt._weight_norm(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return rt.norm_except_dim(weight, 2, self.dim), weight


def _rename_hook_form_keys(name: str, state: dict[str, Any], prefix: str, *_: Any) -> None:
    old_keys = f"{prefix}{name}_g", f"{prefix}{name}_v"
    if all(key in state for key in old_keys):
        for index, key in enumerate(old_keys):
            state[f"{prefix}parametrizations.{name}.original{index}"] = state.pop(key)


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(functools.partial(_rename_hook_form_keys, name))
    return module


class _SpectralNorm(Module):
    def __init__(self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12) -> None:
        super().__init__()
        if n_power_iterations <= 0:
            raise ValueError(f"n_power_iterations must be positive, not {n_power_iterations}")
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, wrap_dim(dim, weight.ndim), eps
        if weight.ndim > 1:
            matrix = _norms.as_matrix(weight.detach(), self.dim)
            for name, vector in zip(("_u", "_v"), _norms.random_singular_vectors(matrix, eps)):
                self.register_buffer(name, vector)
            self._power_method(matrix, 15)

    def _power_method(self, weight_mat: Tensor, n_power_iterations: int) -> None:
        for _ in range(n_power_iterations):
            _norms.refine(self._u, weight_mat, self._v, self.eps)
            _norms.refine(self._v, weight_mat.mH, self._u, self.eps)

    def forward(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return _norms.unit(weight, self.eps)
        matrix = _norms.as_matrix(weight, self.dim)
        if self.training:
            self._power_method(matrix, self.n_power_iterations)
        return weight / _norms.singular_value(matrix, self._u, self._v)

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    dim = _norms.output_dim(module) if dim is None else dim
    return register_parametrization(
        module, name, _SpectralNorm(_tensor_named(module, name), n_power_iterations, dim, eps)
    )


def _identity(rows: int, columns: int, like: Tensor) -> Tensor:
    return rt.eye(rows, columns, dtype=like.dtype, device=like.device)


def _diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(dim1=-2, dim2=-1)


def _orthonormal_basis(square: Tensor) -> Tensor:
    q, r = rt.linalg.qr(square)
    return q * _diagonal(r).sgn().unsqueeze(-2)


def _householder_factors(tall: Tensor) -> tuple[Tensor, Tensor]:
    """LAPACK's compact QR, which Paddle does not expose."""
    transposed, tau = np.linalg.qr(to_array(tall), mode="raw")
    return from_array(np.swapaxes(transposed, -1, -2), tall), from_array(tau, tall)


class _Orthogonal(Module):
    """Maps any matrix to one with orthonormal columns, or rows if it is wide."""

    def __init__(self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True) -> None:
        super().__init__()
        if weight.is_complex() and orthogonal_map == "householder":
            raise ValueError("the householder map does not support complex tensors")
        self.shape, self.orthogonal_map = tuple(weight.shape), orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _map_tall(self, x: Tensor) -> Tensor:
        rows, columns = x.shape[-2:]
        if self.orthogonal_map == "householder":
            reflectors = x.tril(-1)
            q = rt.linalg.householder_product(reflectors, 2 / (1 + (reflectors * reflectors).sum(-2)))
            return q * _diagonal(x).detach().trunc().unsqueeze(-2)
        lower = x.tril() @ _identity(columns, rows, x)
        skew = lower - lower.mH
        if self.orthogonal_map == "matrix_exp":
            return rt.linalg.matrix_exp(skew)[..., :columns]
        identity = _identity(rows, rows, x)
        return rt.linalg.solve(identity - skew / 2, identity + skew / 2)[..., :columns]

    def forward(self, X: Tensor) -> Tensor:
        wide = X.shape[-2] < X.shape[-1]
        q = self._map_tall(X.mT if wide else X)
        q = self.base @ q if "base" in self._buffers else q
        return q.mT if wide else q

    def right_inverse(self, Q: Tensor) -> Tensor:
        if tuple(Q.shape) != self.shape:
            raise ValueError(f"expected a tensor of shape {self.shape}, got {tuple(Q.shape)}")
        wide = Q.shape[-2] < Q.shape[-1]
        with paddle.no_grad():
            tall = (Q.mT if wide else Q).detach()
            if "base" in self._buffers:
                self.base = self._complete(tall)
                return rt.zeros_like(Q) - _identity(Q.shape[-2], Q.shape[-1], Q)
            if self.orthogonal_map != "householder":
                raise NotImplementedError(f"the {self.orthogonal_map} map has no inverse without use_trivialization")
            reflectors, tau = _householder_factors(tall)
            signs = _diagonal(reflectors).sign()
            on_diagonal = _identity(tall.shape[-2], tall.shape[-1], tall).bool()
            reflectors = rt.where(on_diagonal, rt.where(tau == 0, -signs, signs).unsqueeze(-2), reflectors)
            return reflectors.mT if wide else reflectors

    @staticmethod
    def _complete(tall: Tensor) -> Tensor:
        """A square orthogonal matrix whose first columns span those of `tall`."""
        *batch, rows, columns = tall.shape
        if rows > columns:
            filler = rt.randn(*batch, rows, rows - columns, dtype=tall.dtype, device=tall.device)
            return _orthonormal_basis(rt.cat([tall, filler], dim=-1))
        tolerance = 10 * rows * rt.finfo(tall.dtype).eps
        already = rt.allclose(tall.mH @ tall, _identity(rows, rows, tall), atol=tolerance)
        return tall.clone() if already else _orthonormal_basis(tall)


def orthogonal(
    module: Any, name: str = "weight", orthogonal_map: str | None = None, *, use_trivialization: bool = True
) -> Any:
    weight = _tensor_named(module, name)
    if weight.ndim < 2:
        raise ValueError("orthogonal needs a matrix or a batch of matrices")
    if orthogonal_map is None:
        orthogonal_map = "matrix_exp" if weight.shape[-2] == weight.shape[-1] or weight.is_complex() else "householder"
    if orthogonal_map not in ("matrix_exp", "cayley", "householder"):
        raise ValueError(f"orthogonal_map must be 'matrix_exp', 'cayley' or 'householder', not {orthogonal_map!r}")
    parametrization = _Orthogonal(weight, orthogonal_map, use_trivialization=use_trivialization)
    return register_parametrization(module, name, parametrization, unsafe=True)
