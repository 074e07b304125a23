#include "silu/paddlify_silu.h"

#include "silu/gate.hpp"

using namespace paddlify::kernels;

const char* paddlify_silu(const paddlify_context* context, const paddlify_tensor* input,
                          const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const Tensor x = call.tensor(input, "input");
    silu::apply(call, x, {}, call.tensor(output, "output").require_like(x));
  });
}

const char* paddlify_silu_backward(const paddlify_context* context, const paddlify_tensor* input,
                                   const paddlify_tensor* output_gradient, const paddlify_tensor* input_gradient) {
  return run(context, [&](const Call& call) {
    const Tensor x = call.tensor(input, "input");
    const Tensor gradient = call.tensor(output_gradient, "output_gradient").require_like(x);
    silu::apply(call, x, gradient, call.tensor(input_gradient, "input_gradient").require_like(x));
  });
}
