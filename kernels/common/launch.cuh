// Starting GPU threads. The tests put a header of the same name first, and so run the .cu files on the CPU.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

#include "common/device.hpp"

#define PADDLIFY_DEVICE __device__

namespace paddlify::kernels::device {

void check(cudaError_t status);

inline cudaStream_t stream_of(const Call& call) { return static_cast<cudaStream_t>(call.context().stream); }

template <class Body>
__global__ void stride_over(int64_t count, Body body) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t item = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; item < count; item += step) body(item);
}

// Calls `body(item)` for each item of [0, count), in any order: `[=] PADDLIFY_DEVICE(int64_t item) { ... }`
template <class Body>
void for_each(const Call& call, int64_t count, Body body) {
  constexpr int64_t kBlock = 256, kMostBlocks = 1 << 20;
  if (count <= 0) return;
  const auto blocks = static_cast<unsigned>(std::min((count + kBlock - 1) / kBlock, kMostBlocks));
  stride_over<<<blocks, kBlock, 0, stream_of(call)>>>(count, body);
  check(cudaGetLastError());
}

// For float and double.
template <class T>
__device__ void atomic_add(T* total, T value) {
  atomicAdd(total, value);
}

}  // namespace paddlify::kernels::device
