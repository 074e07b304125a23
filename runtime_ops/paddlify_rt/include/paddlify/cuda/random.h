// Seeds and offsets for kernels that draw with cuRAND's Philox, taken from Paddle's generator of the current GPU.
#pragma once

#include "paddlify/cuda/context.h"
#include "paddlify/tensor/options.h"

namespace paddlify {

struct PhiloxCudaState {
  uint64_t seed = 0, offset = 0;
};

struct CUDAGeneratorImpl {
  // Sets aside `count` numbers for each thread.
  std::pair<uint64_t, uint64_t> philox_engine_inputs(uint64_t count) const {
    const auto [seed, offset] =
        bridge::ask<std::tuple<int64_t, int64_t>>("philox_state", {cuda::current_device(), count});
    return {seed, offset};
  }
  PhiloxCudaState philox_cuda_state(uint64_t count) const {
    const auto [seed, offset] = philox_engine_inputs(count);
    return {seed, offset};
  }

  // One for each thread: the call above is atomic, and a shared lock would deadlock with Python's.
  static inline thread_local std::mutex mutex_;
};

template <typename Impl>
Impl* get_generator_or_default(const std::optional<Generator>& given, const Generator& /*fallback*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(!given || !given->defined(), "a kernel can draw only from the GPU's default generator");
  static Impl only;
  return &only;
}

namespace cuda::detail {
inline Generator getDefaultCUDAGenerator(DeviceIndex /*current*/ = -1) { return {}; }
}  // namespace cuda::detail

namespace cuda::philox {
C10_HOST_DEVICE inline std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) {
  return {state.seed, state.offset};
}
}  // namespace cuda::philox
}  // namespace paddlify
