"""What eager code touches of the ONNX exporter. To get an ONNX file, use `paddle.jit.save` and Paddle2ONNX."""

from paddlify_rt._markers import hint as register_custom_op_symbolic
from paddlify_rt._markers import never as is_in_onnx_export

from . import symbolic_helper

__all__ = ["is_in_onnx_export", "register_custom_op_symbolic", "symbolic_helper"]
