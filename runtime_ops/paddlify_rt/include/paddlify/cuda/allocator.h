// Scratch memory on the GPU, from Paddle's allocator.
#pragma once

#include "paddlify/cuda/context.h"
#include "paddlify/tensor/functions.h"
#include "paddlify/tensor/storage.h"

namespace paddlify::cuda::CUDACachingAllocator {

class CUDAAllocator {
 public:
  DataPtr allocate(size_t bytes) const {
    return DataPtr(empty({static_cast<int64_t>(bytes)}, dtype(kByte).device(kCUDA, current_device())));
  }
  void* raw_alloc(size_t bytes) {
    const DataPtr memory = allocate(bytes);
    void* address = memory.get();
    const std::lock_guard<std::mutex> held(lock_);
    return lent_.emplace(address, memory).first->first;
  }
  void raw_delete(void* address) {
    // Freed once the lock is given up, since that waits for Python's.
    decltype(lent_)::node_type returned;
    const std::lock_guard<std::mutex> held(lock_);
    returned = lent_.extract(address);
  }

 private:
  std::mutex lock_;
  std::map<void*, DataPtr> lent_;
};

inline CUDAAllocator* get() {
  static CUDAAllocator only;
  return &only;
}
inline void* raw_alloc(size_t bytes) { return get()->raw_alloc(bytes); }
inline void raw_delete(void* address) { get()->raw_delete(address); }
inline void emptyCache() { bridge::call<void>("cuda.empty_cache()", {}); }

}  // namespace paddlify::cuda::CUDACachingAllocator
