/* Orderings that break ties as torch's CPU kernels do, behind a C interface.
 *
 * `keys` is a contiguous table of `rows` by `columns` elements: doubles if `is_real`, otherwise 64-bit integers.
 * NaN is larger than every number. `order` has the same shape, and receives positions within each row. */
#ifndef PADDLIFY_ORDERING_H
#define PADDLIFY_ORDERING_H

#include "export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The order of an unstable sort. */
PADDLIFY_API void paddlify_sort_rows(const void* keys, int32_t is_real, int64_t rows, int64_t columns, int64_t* order,
                                     int32_t descending);

/* An order whose element `k`, counted from 0, is the k-th smallest. */
PADDLIFY_API void paddlify_select_rows(const void* keys, int32_t is_real, int64_t rows, int64_t columns, int64_t* order,
                                       int64_t k);

#ifdef __cplusplus
}
#endif

#endif
