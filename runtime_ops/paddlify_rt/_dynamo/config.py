"""Compiler settings that programs commonly assign to. They are only remembered."""

__all__ = [
    "accumulated_cache_size_limit",
    "automatic_dynamic_shapes",
    "cache_size_limit",
    "capture_dynamic_output_shape_ops",
    "capture_scalar_outputs",
    "disable",
    "optimize_ddp",
    "recompile_limit",
    "suppress_errors",
    "verbose",
]

cache_size_limit = recompile_limit = 8
accumulated_cache_size_limit = 256
capture_dynamic_output_shape_ops = capture_scalar_outputs = disable = suppress_errors = verbose = False
automatic_dynamic_shapes = optimize_ddp = True
