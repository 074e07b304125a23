/* x * sigmoid(x). All tensors of a call have one shape and dtype. See common/paddlify_kernel.h for the convention. */
#ifndef PADDLIFY_SILU_H
#define PADDLIFY_SILU_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

PADDLIFY_API const char* paddlify_silu(const struct paddlify_context* context, const struct paddlify_tensor* input,
                                       const struct paddlify_tensor* output);

PADDLIFY_API const char* paddlify_silu_backward(const struct paddlify_context* context,
                                                const struct paddlify_tensor* input,
                                                const struct paddlify_tensor* output_gradient,
                                                const struct paddlify_tensor* input_gradient);

#ifdef __cplusplus
}
#endif

#endif
