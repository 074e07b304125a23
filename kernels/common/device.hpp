// GPU memory and whole-array steps, all ordered on the call's stream. CUB is slow to compile, so it is used once.
#pragma once

#include "common/elements.hpp"

namespace paddlify::kernels::device {

void* allocate(const Call& call, int64_t bytes);
void release(const Call& call, void* memory) noexcept;
void fill_with_zeros(const Call& call, void* memory, int64_t bytes);
// Waits for the stream.
void copy_to_host(const Call& call, void* to, const void* from, int64_t bytes);

// `sums[i]` becomes the sum of the values before `i`. The two may be one array.
void exclusive_sum(const Call& call, const int64_t* values, int64_t* sums, int64_t count);
// A stable sort by key, into arrays other than the inputs.
void sort_pairs(const Call& call, const int64_t* keys, int64_t* sorted_keys, const int64_t* values,
                int64_t* sorted_values, int64_t count);

template <class T>
T read(const Call& call, const T* from) {
  T value;
  copy_to_host(call, &value, from, sizeof value);
  return value;
}

// Uninitialised memory for the length of a call. Device lambdas capture `data()`, not the object.
template <class T>
class Scratch {
 public:
  Scratch(const Call& call, int64_t count)
      : call_(call), data_(static_cast<T*>(allocate(call, checked_product(count, sizeof(T), "scratch memory")))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release(call_, data_); }

  T* data() const { return data_; }

 private:
  const Call& call_;
  T* data_;
};

}  // namespace paddlify::kernels::device
