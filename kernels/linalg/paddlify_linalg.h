/* Symmetric indefinite systems and Householder reflectors. See common/paddlify_kernel.h for the convention.
 *
 * Matrices are [batch..., rows, columns], real or complex. The CUDA library also takes the half types, and computes
 * them in float32. Results may not overlap the inputs. */
#ifndef PADDLIFY_LINALG_H
#define PADDLIFY_LINALG_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Bunch and Kaufman's factorisation of the lower triangle, packed as LAPACK's sytrf or hetrf packs it, with zeros
 * above.
 *
 * `pivots` is int32 [batch..., n] and counts rows from one. A pivot p > 0 says that this row was swapped with row p.
 * Two pivots -p mark a 2 by 2 block of D, whose second row was swapped with row p. A swap leaves earlier columns alone.
 * `info` is int32 [batch...]: the first row whose pivot is zero or NaN, or 0. */
PADDLIFY_API const char* paddlify_ldl_factor(const struct paddlify_context* context,
                                             const struct paddlify_tensor* input, int64_t hermitian,
                                             const struct paddlify_tensor* factors,
                                             const struct paddlify_tensor* pivots, const struct paddlify_tensor* info);

/* `factors` has the batch axes of `right_sides`, or holds one matrix for all of them. Pivots that no factorisation
 * gives are an error. */
PADDLIFY_API const char* paddlify_ldl_solve(const struct paddlify_context* context,
                                            const struct paddlify_tensor* factors, const struct paddlify_tensor* pivots,
                                            const struct paddlify_tensor* right_sides, int64_t hermitian,
                                            const struct paddlify_tensor* solutions);

/* Multiplies `other`, from the left or the right, by Q or its conjugate transpose. Q is the product of the reflectors
 * I - tau[j] v v^H, where v is column j of `reflectors` below the diagonal, with a one on it and zeros above.
 * `tau` is [batch..., k], with k no more than the rows or the columns of `reflectors`. */
PADDLIFY_API const char* paddlify_ormqr(const struct paddlify_context* context,
                                        const struct paddlify_tensor* reflectors, const struct paddlify_tensor* tau,
                                        const struct paddlify_tensor* other, int64_t left, int64_t transpose,
                                        const struct paddlify_tensor* output);

/* The gradient of `other` alone is cheaper by paddlify_ormqr of `output_gradient`, with the opposite `transpose`. */
PADDLIFY_API const char* paddlify_ormqr_backward(
    const struct paddlify_context* context, const struct paddlify_tensor* output_gradient,
    const struct paddlify_tensor* reflectors, const struct paddlify_tensor* tau, const struct paddlify_tensor* other,
    int64_t left, int64_t transpose, const struct paddlify_tensor* reflectors_gradient,
    const struct paddlify_tensor* tau_gradient, const struct paddlify_tensor* other_gradient);

#ifdef __cplusplus
}
#endif

#endif
