"""How far two numbers may be apart."""

from __future__ import annotations

from dataclasses import dataclass, field

# dtype: (rtol, atol, the spacing of its numbers at 1)
_DEFAULTS = {
    "float16": (4e-3, 1e-4, 2.0**-10),
    "bfloat16": (3e-2, 1e-3, 2.0**-7),
    "float32": (1e-4, 1e-6, 2.0**-23),
    "float64": (1e-6, 1e-10, 2.0**-52),
}
_PARTS = {"complex64": "float32", "complex128": "float64"}
DTYPES = tuple(_DEFAULTS)


def spacing(dtype: str) -> float:
    """Zero for the dtypes that do not round."""
    return _DEFAULTS.get(_PARTS.get(dtype, dtype), (0.0, 0.0, 0.0))[2]


@dataclass
class Tolerances:
    """What the user set, by dtype. The key "" is for every dtype."""

    rtol: dict[str, float] = field(default_factory=dict)
    atol: dict[str, float] = field(default_factory=dict)

    def with_atol_times(self, factor: float) -> Tolerances:
        return Tolerances(self.rtol, {dtype: self.of(dtype)[1] * factor for dtype in DTYPES})

    def of(self, dtype: str) -> tuple[float, float]:
        dtype = _PARTS.get(dtype, dtype)
        rtol, atol, _ = _DEFAULTS[dtype]
        return self.rtol.get(dtype, self.rtol.get("", rtol)), self.atol.get(dtype, self.atol.get("", atol))
