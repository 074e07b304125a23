/* Pooling over sliding windows, with torch's results. See common/paddlify_kernel.h for the convention.
 *
 * An input is [planes..., spatial...], with `rank` spatial axes: 1, 2 or 3. `window` holds the kernel size, the stride,
 * the padding and the dilation, `rank` numbers each. The shape of the output says whether the number of windows is
 * rounded down or up. */
#ifndef PADDLIFY_POOLING_H
#define PADDLIFY_POOLING_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `indices` may be NULL. It receives int64 positions within each plane: of the last NaN of the window, or else of its
 * first maximum. A window that holds no cell of the input is an error. */
PADDLIFY_API const char* paddlify_max_pool(const struct paddlify_context* context, const struct paddlify_tensor* input,
                                           int64_t rank, const int64_t* window, const struct paddlify_tensor* output,
                                           const struct paddlify_tensor* indices);

/* `indices` are those that paddlify_max_pool gave for this window. */
PADDLIFY_API const char* paddlify_max_pool_backward(const struct paddlify_context* context,
                                                    const struct paddlify_tensor* output_gradient,
                                                    const struct paddlify_tensor* indices, int64_t rank,
                                                    const int64_t* window,
                                                    const struct paddlify_tensor* input_gradient);

/* The root of the sum of the powers; `power` is finite and not zero. A window that overhangs the end is scaled up to
 * the full kernel size. There is no padding or dilation. `slopes` may be NULL; it receives what the backward pass needs
 * of each window, in the dtype of the input, or float32 if that is a half type. */
PADDLIFY_API const char* paddlify_lp_pool(const struct paddlify_context* context, const struct paddlify_tensor* input,
                                          int64_t rank, const int64_t* window, double power,
                                          const struct paddlify_tensor* output, const struct paddlify_tensor* slopes);

PADDLIFY_API const char* paddlify_lp_pool_backward(const struct paddlify_context* context,
                                                   const struct paddlify_tensor* output_gradient,
                                                   const struct paddlify_tensor* input,
                                                   const struct paddlify_tensor* slopes, int64_t rank,
                                                   const int64_t* window, double power,
                                                   const struct paddlify_tensor* input_gradient);

#ifdef __cplusplus
}
#endif

#endif
