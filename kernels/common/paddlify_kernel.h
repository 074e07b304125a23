/* What the tensor kernels have in common. The CPU library and the CUDA library export the same entry points.
 *
 * Each takes a context, then tensors, 64-bit integers, doubles and arrays of 64-bit integers. It returns NULL, or a
 * message that stays valid until the thread's next call. The caller allocates the results. */
#ifndef PADDLIFY_KERNEL_H
#define PADDLIFY_KERNEL_H

#include "export.h"

enum paddlify_dtype {
  PADDLIFY_FLOAT32,
  PADDLIFY_FLOAT64,
  PADDLIFY_FLOAT16,
  PADDLIFY_BFLOAT16,
  PADDLIFY_COMPLEX64,
  PADDLIFY_COMPLEX128,
  PADDLIFY_INT32,
  PADDLIFY_INT64,
  PADDLIFY_UINT8
};

enum { PADDLIFY_HOST = -1, PADDLIFY_MAX_RANK = 6 };

/* Contiguous elements, the last axis fastest. */
struct paddlify_tensor {
  void* data;
  int64_t dtype;
  int64_t device; /* PADDLIFY_HOST, or the number of a CUDA device. */
  int64_t rank;
  int64_t sizes[PADDLIFY_MAX_RANK];
};

struct paddlify_context {
  int64_t device; /* Where every tensor of the call must be. */
  void* stream;   /* The cudaStream_t to launch on. */
  int64_t threads;
  /* Runs `work` once on each of at most `threads` threads, and waits. NULL means this thread alone. It has the
   * signature of OpenMP's GOMP_parallel, so that the kernels share the caller's pool and do not compete with it. */
  void (*parallel)(void (*work)(void*), void* argument, unsigned threads, unsigned flags);
  int64_t vector_bytes; /* The widest vectors to use, if the processor has them: 16, 32 or 64. */
};

#endif
