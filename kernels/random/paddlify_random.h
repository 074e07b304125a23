/* torch's CPU random stream behind a C interface.
 *
 * `generator` is caller-owned memory of paddlify_generator_bytes() bytes, 8-byte aligned, that
 * paddlify_generator_seed has initialised. Calls on one generator must not overlap. Arrays are contiguous and hold
 * `count` elements; `width` is 4 for float and 8 for double. The caller validates distribution parameters. */
#ifndef PADDLIFY_RANDOM_H
#define PADDLIFY_RANDOM_H

#include "export.h"

#ifdef __cplusplus
extern "C" {
#endif

PADDLIFY_API int64_t paddlify_generator_bytes(void);
PADDLIFY_API void paddlify_generator_seed(void* generator, uint64_t seed);
PADDLIFY_API uint64_t paddlify_generator_initial_seed(const void* generator);

/* The state in the layout of torch.get_rng_state(). Loading returns 0, and changes nothing, if it is invalid. */
PADDLIFY_API int64_t paddlify_generator_state_bytes(void);
PADDLIFY_API void paddlify_generator_save(const void* generator, void* state);
PADDLIFY_API int32_t paddlify_generator_load(void* generator, const void* state);

/* Fills with scalar parameters. */
PADDLIFY_API void paddlify_uniform(void* generator, void* out, int64_t count, int32_t width, double low, double high);
PADDLIFY_API void paddlify_bernoulli(void* generator, void* out, int64_t count, int32_t width, double probability);
PADDLIFY_API void paddlify_exponential(void* generator, void* out, int64_t count, int32_t width, double rate);
PADDLIFY_API void paddlify_geometric(void* generator, void* out, int64_t count, int32_t width, double probability);
PADDLIFY_API void paddlify_cauchy(void* generator, void* out, int64_t count, int32_t width, double median,
                                  double scale);
PADDLIFY_API void paddlify_log_normal(void* generator, void* out, int64_t count, int32_t width, double mean,
                                      double deviation);

/* One value at a time: what torch does for a strided tensor. */
PADDLIFY_API void paddlify_normal_serial(void* generator, void* out, int64_t count, int32_t width, double mean,
                                         double deviation);
/* In blocks of 16, or serially if there are fewer: what torch does for a contiguous tensor. A last partial block is
 * drawn as a whole one that overlaps its neighbour. Before that, `discard_tail` spends one uniform for each of its
 * cells, as torch does for float and double but not for the half types. */
PADDLIFY_API void paddlify_normal(void* generator, void* out, int64_t count, int32_t width, double mean,
                                  double deviation, int32_t discard_tail);

/* base + draw % range, where a range of 0 stands for 2^64. `wide` takes 64 bits a draw instead of 32. */
PADDLIFY_API void paddlify_integers(void* generator, int64_t* out, int64_t count, int64_t base, uint64_t range,
                                    int32_t wide);
PADDLIFY_API void paddlify_permutation(void* generator, int64_t* out, int64_t count);

/* Each replaces the parameters in `values` with one sample apiece. */
PADDLIFY_API void paddlify_bernoulli_each(void* generator, void* values, int64_t count, int32_t width);
PADDLIFY_API void paddlify_poisson_each(void* generator, void* values, int64_t count, int32_t width);
PADDLIFY_API void paddlify_gamma_each(void* generator, void* values, int64_t count, int32_t width);
PADDLIFY_API void paddlify_binomial_each(void* generator, void* values, int64_t count, int32_t width,
                                         const double* probabilities);

#ifdef __cplusplus
}
#endif

#endif
