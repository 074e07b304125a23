/* Convolution and pooling over the occupied cells of a grid, with spconv's results. See common/paddlify_kernel.h for
 * the convention.
 *
 * `points` is int32 [N, 1 + rank]: the batch, then 1 to 4 coordinates. `grid` holds the batch size and the output's
 * extents. `window` holds the kernel size, the stride, the padding and the dilation, `rank` numbers each. Its K cells
 * are the offsets, numbered with the last axis fastest.
 *
 * Pairs say which input row reaches which output row through each offset. `sources` and `targets` are int32 [K, N], of
 * which row k holds `counts[k]` entries. Swapping the two gives the inverse convolution, and the adjoint.
 *
 * Links are the pairs grouped by target: those of row m are `links[starts[m]]` to before `links[starts[m + 1]]`.
 * `starts` is int64 [M + 1], and `links` is int32 [pairs, 2]: the source and the offset. */
#ifndef PADDLIFY_SPARSE_CONV_H
#define PADDLIFY_SPARSE_CONV_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

enum paddlify_sparse_conv_kind {
  PADDLIFY_SPARSE_CONV_PLAIN,
  PADDLIFY_SPARSE_CONV_TRANSPOSED,
  /* The outputs are the points themselves. The window is odd and centred, with a stride of 1. */
  PADDLIFY_SPARSE_CONV_SUBMANIFOLD
};

/* `counts` is int64 [K + 1], and ends with the number of outputs. These are numbered as they are first reached, offset
 * by offset and point by point. Points may repeat, and may lie outside the grid. */
PADDLIFY_API const char* paddlify_sparse_conv_pairs(const struct paddlify_context* context,
                                                    const struct paddlify_tensor* points, const int64_t* grid,
                                                    const int64_t* window, int64_t kind,
                                                    const struct paddlify_tensor* sources,
                                                    const struct paddlify_tensor* targets,
                                                    const struct paddlify_tensor* counts);

/* The outputs' own points, int32 [M, 1 + rank], from what paddlify_sparse_conv_pairs gave for the same arguments. */
PADDLIFY_API const char* paddlify_sparse_conv_sites(const struct paddlify_context* context,
                                                    const struct paddlify_tensor* points, const int64_t* grid,
                                                    const int64_t* window, int64_t kind,
                                                    const struct paddlify_tensor* sources,
                                                    const struct paddlify_tensor* targets, const int64_t* counts,
                                                    const struct paddlify_tensor* sites);

/* The links of one target keep the order of the pairs. */
PADDLIFY_API const char* paddlify_sparse_conv_links(const struct paddlify_context* context,
                                                    const struct paddlify_tensor* sources,
                                                    const struct paddlify_tensor* targets, const int64_t* counts,
                                                    const struct paddlify_tensor* starts,
                                                    const struct paddlify_tensor* links);

/* `features` is [rows, channels]. `weight` is [output channels, K, channels], or the reverse if `adjoint` is not 0.
 * `bias` may be NULL. */
PADDLIFY_API const char* paddlify_sparse_conv(const struct paddlify_context* context,
                                              const struct paddlify_tensor* features,
                                              const struct paddlify_tensor* weight, int64_t adjoint,
                                              const struct paddlify_tensor* bias, const struct paddlify_tensor* starts,
                                              const struct paddlify_tensor* links,
                                              const struct paddlify_tensor* output);

PADDLIFY_API const char* paddlify_sparse_conv_weight_gradient(
    const struct paddlify_context* context, const struct paddlify_tensor* features,
    const struct paddlify_tensor* output_gradient, const struct paddlify_tensor* sources,
    const struct paddlify_tensor* targets, const int64_t* counts, const struct paddlify_tensor* weight_gradient);

/* The sum of each target's sources. */
PADDLIFY_API const char* paddlify_sparse_conv_sum_pool(const struct paddlify_context* context,
                                                       const struct paddlify_tensor* features,
                                                       const struct paddlify_tensor* starts,
                                                       const struct paddlify_tensor* links,
                                                       const struct paddlify_tensor* output);

/* The largest of `lowest` and each target's sources. NaN is passed over. */
PADDLIFY_API const char* paddlify_sparse_conv_max_pool(const struct paddlify_context* context,
                                                       const struct paddlify_tensor* features,
                                                       const struct paddlify_tensor* starts,
                                                       const struct paddlify_tensor* links, double lowest,
                                                       const struct paddlify_tensor* output);

/* The links are those of the swapped pairs. Every source that equals its target gets the whole gradient. */
PADDLIFY_API const char* paddlify_sparse_conv_max_pool_backward(
    const struct paddlify_context* context, const struct paddlify_tensor* output_gradient,
    const struct paddlify_tensor* output, const struct paddlify_tensor* features, const struct paddlify_tensor* starts,
    const struct paddlify_tensor* links, const struct paddlify_tensor* features_gradient);

#ifdef __cplusplus
}
#endif

#endif
