// Paddle's CUDA streams, so that an extension's kernels queue up with Paddle's own.
#pragma once

#include "paddlify/bridge/values.h"
#include "paddlify/cuda/context.h"

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#define PADDLIFY_HAS_CUBLAS
#endif

namespace paddlify::cuda {

class CUDAStream {
 public:
  // `which` is "current", "default", "pooled" or "urgent".
  CUDAStream(const char* which, DeviceIndex index) : index_(index < 0 ? current_device() : index) {
    std::tie(object_, address_) = bridge::ask<std::tuple<bridge::SharedObject, intptr_t>>("stream", {which, index_});
  }

  cudaStream_t stream() const { return reinterpret_cast<cudaStream_t>(address_); }  // NOLINT(performance-no-int-to-ptr)
  operator cudaStream_t() const { return stream(); }
  DeviceIndex device_index() const { return index_; }
  Device device() const { return {kCUDA, index_}; }
  bool query() const { return cudaStreamQuery(stream()) == cudaSuccess; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }

  friend void setCurrentCUDAStream(const CUDAStream& stream);

 private:
  DeviceIndex index_;
  bridge::SharedObject object_;
  intptr_t address_ = 0;
};

inline void setCurrentCUDAStream(const CUDAStream& stream) {
  bridge::call<void>("cuda.set_stream(stream)", {stream.object_});
}
inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) { return {"current", index}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) { return {"default", index}; }
inline CUDAStream getStreamFromPool(bool high_priority = false, DeviceIndex index = -1) {
  return {high_priority ? "urgent" : "pooled", index};
}
inline void stream_synchronize(cudaStream_t stream) { C10_CUDA_CHECK(cudaStreamSynchronize(stream)); }

class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(const CUDAStream& stream)
      : device_(stream.device_index()), original_(getCurrentCUDAStream()) {
    setCurrentCUDAStream(stream);
  }
  ~CUDAStreamGuard() { setCurrentCUDAStream(original_); }  // NOLINT(bugprone-exception-escape): it was current before.

 private:
  CUDAGuard device_;
  CUDAStream original_;
};

#ifdef PADDLIFY_HAS_CUBLAS
inline cublasHandle_t getCurrentCUDABlasHandle() {
  thread_local std::map<DeviceIndex, cublasHandle_t> handles;
  cublasHandle_t& handle = handles[current_device()];
  if (handle == nullptr) TORCH_CUDABLAS_CHECK(cublasCreate(&handle));
  TORCH_CUDABLAS_CHECK(cublasSetStream(handle, getCurrentCUDAStream()));
  return handle;
}
#endif

}  // namespace paddlify::cuda
