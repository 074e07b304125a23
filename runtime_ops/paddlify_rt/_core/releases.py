"""What differs between the releases of Paddle that the runtime accepts."""

from __future__ import annotations

import importlib
from typing import Any

import paddle

OLDEST = (3, 2)
_RELEASE = tuple(int(part) for part in paddle.__version__.split(".")[:2])

# A build from Paddle's development branch calls itself 0.0.0.
if (0, 0) < _RELEASE < OLDEST:
    raise ImportError(f"paddlify_rt needs Paddle 3.2 or later, and this is {paddle.__version__}")

# In 3.2 a device is a plain string, and a shape a plain list.
PaddleDevice: Any = getattr(paddle.device, "Device", str)
PADDLE_SIZES: tuple[type[list[int]], ...] = (paddle.Size,) if hasattr(paddle, "Size") else ()

_recorder = f"paddle.jit.{'pir_dy2static' if _RELEASE == OLDEST else 'dy2static'}.parameter_recorder"
graph_writes: Any = importlib.import_module(_recorder)._global_inplace_map
