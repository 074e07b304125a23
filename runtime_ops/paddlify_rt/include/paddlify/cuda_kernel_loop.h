// A grid-stride loop and its launch sizes. Apart from cuda.h, since many extensions define the same names themselves.
#pragma once

#include "paddlify/core.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a type.
#define CUDA_KERNEL_LOOP_TYPE(index, count, Index)                                        \
  int64_t paddlify_##index = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; \
  for (Index index = paddlify_##index; paddlify_##index < (count);                        \
       paddlify_##index += blockDim.x * gridDim.x, index = paddlify_##index)
// NOLINTEND(bugprone-macro-parentheses)
#define CUDA_KERNEL_LOOP(index, count) CUDA_KERNEL_LOOP_TYPE(index, count, int)

namespace paddlify::cuda::detail {

inline constexpr int CUDA_NUM_THREADS = 1024;

inline int GET_BLOCKS(int64_t count, int64_t threads = CUDA_NUM_THREADS) {
  TORCH_CHECK(count > 0 && divup(count, threads) <= std::numeric_limits<int>::max(), "cannot launch a kernel for ",
              count, " elements");
  return static_cast<int>(divup(count, threads));
}

}  // namespace paddlify::cuda::detail
