// Stands in for kernels/common/device_toolkit.cu.
#include "common/device.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace paddlify::kernels {
namespace device {

void* allocate(const Call&, int64_t bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  return std::memset(new char[size], 0x7B, size);
}

void release(const Call&, void* memory) noexcept { delete[] static_cast<char*>(memory); }

void fill_with_zeros(const Call&, void* memory, int64_t bytes) { std::fill_n(static_cast<char*>(memory), bytes, 0); }

void copy_to_host(const Call&, void* to, const void* from, int64_t bytes) {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
}

void exclusive_sum(const Call&, const int64_t* values, int64_t* sums, int64_t count) {
  std::exclusive_scan(values, values + count, sums, int64_t{0});
}

void sort_pairs(const Call&, const int64_t* keys, int64_t* sorted_keys, const int64_t* values, int64_t* sorted_values,
                int64_t count) {
  require(count == 0 || (keys != sorted_keys && values != sorted_values), "sort_pairs", "cannot work in place");
  std::vector<int64_t> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
  for (const int64_t from : order) {
    *sorted_keys++ = keys[from];
    *sorted_values++ = values[from];
  }
}

}  // namespace device

void run_on_device(const Call& call, void (*body)(const Call&, const void*), const void* closure) {
  require(call.context().device >= 0, "the CUDA library", "cannot read host memory");
  body(call, closure);
}

}  // namespace paddlify::kernels
