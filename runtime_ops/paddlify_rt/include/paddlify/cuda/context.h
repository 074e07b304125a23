// The current GPU, and checks of CUDA's results.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include "paddlify/core.h"

#define C10_CUDA_CHECK(...)                                          \
  do {                                                               \
    const cudaError_t paddlify_status = (__VA_ARGS__);               \
    if (paddlify_status != cudaSuccess) {                            \
      static_cast<void>(cudaGetLastError());                         \
      AT_ERROR("CUDA error: ", cudaGetErrorString(paddlify_status)); \
    }                                                                \
  } while (false)
#define AT_CUDA_CHECK(...) C10_CUDA_CHECK(__VA_ARGS__)
#define THCudaCheck(...) C10_CUDA_CHECK(__VA_ARGS__)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define TORCH_CUDABLAS_CHECK(...)                                                                     \
  do {                                                                                                \
    const int paddlify_status = (__VA_ARGS__);                                                        \
    TORCH_CHECK(paddlify_status == 0, "CUDA error: status ", paddlify_status, " from " #__VA_ARGS__); \
  } while (false)
#define TORCH_CUDASPARSE_CHECK(...) TORCH_CUDABLAS_CHECK(__VA_ARGS__)

namespace paddlify::cuda {

inline DeviceIndex current_device() {
  int index = 0;
  C10_CUDA_CHECK(cudaGetDevice(&index));
  return static_cast<DeviceIndex>(index);
}
inline void set_device(DeviceIndex index) { C10_CUDA_CHECK(cudaSetDevice(index)); }
inline cudaError_t SetDevice(DeviceIndex index) { return cudaSetDevice(index); }
inline int MaybeExchangeDevice(DeviceIndex index) {
  const DeviceIndex before = current_device();
  if (index != before) set_device(index);
  return before;
}
inline void device_synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }

inline cudaDeviceProp* getDeviceProperties(DeviceIndex index) {
  static std::map<DeviceIndex, cudaDeviceProp> known;
  static std::mutex lock;
  if (index < 0) index = current_device();
  const std::lock_guard<std::mutex> held(lock);
  if (known.count(index) == 0) {
    cudaDeviceProp properties{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, index));
    known[index] = properties;
  }
  return &known[index];
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(-1); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }
inline int64_t getNumGPUs() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

class OptionalCUDAGuard {
 public:
  OptionalCUDAGuard() = default;
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    if (device) set_device(*device);
  }
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> index) {
    if (index) set_index(*index);
  }
  ~OptionalCUDAGuard() {
    if (original_) static_cast<void>(cudaSetDevice(*original_));
  }
  C10_DISABLE_COPY_AND_ASSIGN(OptionalCUDAGuard);

  void set_index(DeviceIndex index) {
    if (index < 0) return;
    const int before = MaybeExchangeDevice(index);
    if (!original_) original_ = before;
  }
  void set_device(Device device) {
    TORCH_CHECK(device.is_cuda(), "a CUDA guard needs a CUDA device, but got ", device);
    set_index(device.index());
  }
  void reset_device(Device device) { set_device(device); }

 private:
  std::optional<int> original_;
};

struct CUDAGuard : OptionalCUDAGuard {
  explicit CUDAGuard(DeviceIndex index) { set_index(index); }
  explicit CUDAGuard(Device device) { set_device(device); }
};

template <typename Integer>
C10_HOST_DEVICE constexpr Integer ATenCeilDiv(Integer count, Integer step) {
  return ceil_div(count, step);
}

}  // namespace paddlify::cuda
