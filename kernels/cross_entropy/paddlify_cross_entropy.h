/* Cross entropy against class numbers, with torch's results. See common/paddlify_kernel.h for the convention.
 *
 * The real tensors of a call have one dtype, except that `statistics` is float32 beside a half type. The forward call
 * fills `statistics` for the backward call with the same arguments. */
#ifndef PADDLIFY_CROSS_ENTROPY_H
#define PADDLIFY_CROSS_ENTROPY_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

enum paddlify_reduction { PADDLIFY_EACH, PADDLIFY_MEAN, PADDLIFY_SUM };

/* `input` is [samples, classes, cells...], and `target` is int64 [samples, cells...]. A target that is neither a class
 * nor `ignored` is an error. `weight` is [classes] or NULL. `loss` has the shape of `target` for PADDLIFY_EACH, and is
 * otherwise a scalar. `statistics` is [targets + 1, 2]. */
PADDLIFY_API const char* paddlify_cross_entropy(const struct paddlify_context* context,
                                                const struct paddlify_tensor* input,
                                                const struct paddlify_tensor* target,
                                                const struct paddlify_tensor* weight, int64_t ignored, double smoothing,
                                                int64_t reduction, const struct paddlify_tensor* statistics,
                                                const struct paddlify_tensor* loss);

PADDLIFY_API const char* paddlify_cross_entropy_backward(
    const struct paddlify_context* context, const struct paddlify_tensor* input, const struct paddlify_tensor* target,
    const struct paddlify_tensor* weight, int64_t ignored, double smoothing, int64_t reduction,
    const struct paddlify_tensor* statistics, const struct paddlify_tensor* loss_gradient,
    const struct paddlify_tensor* input_gradient);

#ifdef __cplusplus
}
#endif

#endif
