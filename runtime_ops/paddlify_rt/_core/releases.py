"""What differs between the releases of Paddle that the runtime accepts."""

from __future__ import annotations

import importlib
import warnings
from typing import Any

import paddle

OLDEST = (3, 2)
_RELEASE = tuple(int(part) for part in paddle.__version__.split(".")[:2])

# A build from Paddle's development branch calls itself 0.0.0.
if (0, 0) < _RELEASE < OLDEST:
    raise ImportError(f"paddlify_rt needs Paddle 3.2 or later, and this is {paddle.__version__}")
if _RELEASE == OLDEST:
    warnings.warn(
        f"paddlify_rt supports Paddle 3.3. On {paddle.__version__}, some operations fail or differ from torch",
        RuntimeWarning,
        stacklevel=1,
    )

# In 3.2 a device is a plain string, and a shape a plain list.
PaddleDevice: Any = getattr(paddle.device, "Device", str)
PADDLE_SIZES: tuple[type[list[int]], ...] = (paddle.Size,) if hasattr(paddle, "Size") else ()


def _share_dtype_objects(kind: Any) -> None:
    """3.2 makes a new object at each read of `dtype`. The runtime compares with `is`, since `==` is slow."""
    read = kind.__dict__["dtype"].__get__
    shared = {dtype: dtype for dtype in vars(paddle).values() if isinstance(dtype, paddle.dtype)}
    kind.dtype = property(lambda self: shared.get(dtype := read(self), dtype))


if _RELEASE == OLDEST:
    _share_dtype_objects(paddle.Tensor)

_recorder = f"paddle.jit.{'pir_dy2static' if _RELEASE == OLDEST else 'dy2static'}.parameter_recorder"
graph_writes: Any = importlib.import_module(_recorder)._global_inplace_map
