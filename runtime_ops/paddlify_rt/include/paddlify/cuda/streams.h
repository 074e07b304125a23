// Paddle's CUDA streams, so that an extension's kernels queue up with Paddle's own.
#pragma once

#include "paddlify/bridge/values.h"
#include "paddlify/cuda/context.h"

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#define PADDLIFY_HAS_CUBLAS
#endif
#if __has_include(<cusparse.h>)
#include <cusparse.h>
#define PADDLIFY_HAS_CUSPARSE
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

class CUDAEvent {
 public:
  explicit CUDAEvent(unsigned flags = cudaEventDisableTiming) : flags_(flags) {}

  cudaEvent_t event() const { return event_.get(); }
  operator cudaEvent_t() const { return event(); }
  bool isCreated() const { return event_ != nullptr; }
  bool query() const { return !isCreated() || cudaEventQuery(event()) == cudaSuccess; }

  void record(const CUDAStream& stream = getCurrentCUDAStream()) {
    const CUDAGuard device(stream.device_index());
    cudaEvent_t created = nullptr;
    if (!isCreated()) {
      C10_CUDA_CHECK(cudaEventCreateWithFlags(&created, flags_));
      event_.reset(created, cudaEventDestroy);
    }
    C10_CUDA_CHECK(cudaEventRecord(event(), stream));
  }
  void block(const CUDAStream& stream) const {
    if (isCreated()) C10_CUDA_CHECK(cudaStreamWaitEvent(stream, event(), 0));
  }
  void synchronize() const {
    if (isCreated()) C10_CUDA_CHECK(cudaEventSynchronize(event()));
  }
  float elapsed_time(const CUDAEvent& later) const {
    float milliseconds = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, event(), later));
    return milliseconds;
  }

 private:
  unsigned flags_;
  std::shared_ptr<CUevent_st> event_;
};

#ifdef PADDLIFY_HAS_CUSPARSE
inline cusparseHandle_t getCurrentCUDASparseHandle() {
  thread_local std::map<DeviceIndex, cusparseHandle_t> handles;
  cusparseHandle_t& handle = handles[current_device()];
  if (handle == nullptr) TORCH_CUDASPARSE_CHECK(cusparseCreate(&handle));
  TORCH_CUDASPARSE_CHECK(cusparseSetStream(handle, getCurrentCUDAStream()));
  return handle;
}
#endif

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
