"""Whether Paddle's CPU kernels use OpenMP, which comes with MKL."""

from .mkl import is_available

__all__ = ["is_available"]
