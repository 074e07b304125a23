/* Group normalisation. Instance and layer normalisation are cases of it. See common/paddlify_kernel.h for the
 * convention.
 *
 * Whatever its shape, `input` is read as [samples, channels, cells]. The channels fall into `groups` equal runs, and
 * each run of each sample is brought to mean 0 and variance 1. `weight` and `bias` have `channels` elements, or are
 * NULL.
 *
 * No result may share memory with an input. The real tensors of a call have one dtype, except that `statistics` is
 * float32 beside a half type. It is [samples * groups, 2], and the forward call fills it for the backward call. */
#ifndef PADDLIFY_NORMALIZATION_H
#define PADDLIFY_NORMALIZATION_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

PADDLIFY_API const char* paddlify_group_norm(const struct paddlify_context* context,
                                             const struct paddlify_tensor* input, const struct paddlify_tensor* weight,
                                             int64_t channels, int64_t cells, int64_t groups,
                                             const struct paddlify_tensor* statistics,
                                             const struct paddlify_tensor* bias, double eps,
                                             const struct paddlify_tensor* output);

/* Any of the last three may be NULL. */
PADDLIFY_API const char* paddlify_group_norm_backward(
    const struct paddlify_context* context, const struct paddlify_tensor* input, const struct paddlify_tensor* weight,
    int64_t channels, int64_t cells, int64_t groups, const struct paddlify_tensor* statistics,
    const struct paddlify_tensor* output_gradient, const struct paddlify_tensor* input_gradient,
    const struct paddlify_tensor* weight_gradient, const struct paddlify_tensor* bias_gradient);

#ifdef __cplusplus
}
#endif

#endif
