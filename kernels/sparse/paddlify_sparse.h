/* Arithmetic on sparse tensors. See common/paddlify_kernel.h for the convention.
 *
 * A tensor is a list of entries: int64 coordinates [axes, entries] and real values [entries, dense axes...]. `extents`
 * has the size of each sparse axis. Coordinates only order the entries, row-major, and are never followed, so they are
 * not checked. A list is coalesced if its entries rise strictly. A CSR matrix is such a list once its rows are
 * expanded. A count is returned in an int64 tensor of one element. */
#ifndef PADDLIFY_SPARSE_H
#define PADDLIFY_SPARSE_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A step of a merge takes the next entry of one list, of both, or of neither. */
enum { PADDLIFY_STEP_NEITHER, PADDLIFY_STEP_LEFT, PADDLIFY_STEP_RIGHT, PADDLIFY_STEP_BOTH };

/* A product keeps the steps that take both entries. The others keep all that take any, with zero for an absent one. */
enum paddlify_sparse_operation { PADDLIFY_SPARSE_ADD, PADDLIFY_SPARSE_MULTIPLY, PADDLIFY_SPARSE_DIVIDE };

/* Fills uint8 `steps`, one for each entry of the two lists: a step that takes both is followed by one that takes
 * neither. `shared` counts those that take both. If a list is not coalesced, the CPU still takes the lesser entry each
 * time, as torch does there, and a GPU takes all of `left` and then all of `right`. */
PADDLIFY_API const char* paddlify_sparse_merge(const struct paddlify_context* context,
                                               const struct paddlify_tensor* left, const struct paddlify_tensor* right,
                                               const int64_t* extents, const struct paddlify_tensor* steps,
                                               const struct paddlify_tensor* shared);

/* left + alpha * right, left * right or left / right. `alpha` is 1 except in a sum, where -1 subtracts. */
PADDLIFY_API const char* paddlify_sparse_combine(
    const struct paddlify_context* context, int64_t operation, double alpha, const struct paddlify_tensor* steps,
    const struct paddlify_tensor* left_coordinates, const struct paddlify_tensor* right_coordinates,
    const struct paddlify_tensor* left, const struct paddlify_tensor* right, const struct paddlify_tensor* coordinates,
    const struct paddlify_tensor* result);

/* Either gradient may be NULL. For a sum, so may `left` and `right`. */
PADDLIFY_API const char* paddlify_sparse_combine_backward(const struct paddlify_context* context, int64_t operation,
                                                          double alpha, const struct paddlify_tensor* steps,
                                                          const struct paddlify_tensor* result_gradient,
                                                          const struct paddlify_tensor* left,
                                                          const struct paddlify_tensor* right,
                                                          const struct paddlify_tensor* left_gradient,
                                                          const struct paddlify_tensor* right_gradient);

/* The first `count` columns of `distinct`, which has the shape of `coordinates`, receive the coalesced list.
 * `places` receives the column of each entry there. */
PADDLIFY_API const char* paddlify_sparse_group(const struct paddlify_context* context,
                                               const struct paddlify_tensor* coordinates, const int64_t* extents,
                                               const struct paddlify_tensor* distinct,
                                               const struct paddlify_tensor* places,
                                               const struct paddlify_tensor* count);

/* The column of each wanted entry in the coalesced list `stored`, or -1. */
PADDLIFY_API const char* paddlify_sparse_find(const struct paddlify_context* context,
                                              const struct paddlify_tensor* wanted,
                                              const struct paddlify_tensor* stored, const int64_t* extents,
                                              const struct paddlify_tensor* places);

/* result[k] = values[places[k]], or zero for a place of -1. */
PADDLIFY_API const char* paddlify_sparse_take(const struct paddlify_context* context,
                                              const struct paddlify_tensor* values,
                                              const struct paddlify_tensor* places,
                                              const struct paddlify_tensor* result);

/* The adjoint: result[p] is the sum, in order, of the values whose place is p. */
PADDLIFY_API const char* paddlify_sparse_add_into(const struct paddlify_context* context,
                                                  const struct paddlify_tensor* values,
                                                  const struct paddlify_tensor* places,
                                                  const struct paddlify_tensor* result);

/* From CSR's int32 or int64 `starts` [matrices, rows + 1] to each entry's int64 row [matrices, entries]. */
PADDLIFY_API const char* paddlify_sparse_expand_rows(const struct paddlify_context* context,
                                                     const struct paddlify_tensor* starts,
                                                     const struct paddlify_tensor* rows);

/* The inverse. */
PADDLIFY_API const char* paddlify_sparse_compress_rows(const struct paddlify_context* context,
                                                       const struct paddlify_tensor* rows,
                                                       const struct paddlify_tensor* starts);

#ifdef __cplusplus
}
#endif

#endif
