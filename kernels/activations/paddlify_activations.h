/* GELU and softmax in float32, for the CPU alone: on a GPU Paddle's own are fused already.
   All tensors of a call have one shape. See common/paddlify_kernel.h for the convention. */
#ifndef PADDLIFY_ACTIVATIONS_H
#define PADDLIFY_ACTIVATIONS_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The result is the function's value or, if there is an `output_gradient`, the gradient of the input. */
PADDLIFY_API const char* paddlify_gelu(const struct paddlify_context* context, const struct paddlify_tensor* input,
                                       const struct paddlify_tensor* output_gradient,
                                       const struct paddlify_tensor* result, int64_t by_tanh);

/* The same for softmax(scale * input) along the last axis. If `is_causal`, row i of each matrix sees i + 1 cells. */
PADDLIFY_API const char* paddlify_softmax(const struct paddlify_context* context, const struct paddlify_tensor* input,
                                          const struct paddlify_tensor* output_gradient,
                                          const struct paddlify_tensor* result, double scale, int64_t is_causal);

#ifdef __cplusplus
}
#endif

#endif
