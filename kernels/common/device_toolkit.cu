#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "common/launch.cuh"

namespace paddlify::kernels {
namespace device {
namespace {

// CUB's routines are called twice: first to ask how much memory they need.
template <class Routine>
void with_workspace(const Call& call, const Routine& routine) {
  std::size_t bytes = 0;
  check(routine(nullptr, bytes));
  const Scratch<char> workspace(call, static_cast<int64_t>(bytes));
  check(routine(workspace.data(), bytes));
}

class CurrentDevice {
 public:
  explicit CurrentDevice(int wanted) {
    check(cudaGetDevice(&before_));
    changed_ = wanted != before_;
    if (changed_) check(cudaSetDevice(wanted));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (changed_) cudaSetDevice(before_);
  }

 private:
  int before_ = 0;
  bool changed_ = false;
};

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  // Clears the error, or the next launch would report it again.
  cudaGetLastError();
  fail("CUDA:", cudaGetErrorString(status));
}

void* allocate(const Call& call, int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, static_cast<std::size_t>(std::max<int64_t>(bytes, 1)), stream_of(call)));
  return memory;
}

void release(const Call& call, void* memory) noexcept { cudaFreeAsync(memory, stream_of(call)); }

void fill_with_zeros(const Call& call, void* memory, int64_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, static_cast<std::size_t>(bytes), stream_of(call)));
}

void copy_to_host(const Call& call, void* to, const void* from, int64_t bytes) {
  if (bytes <= 0) return;
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToHost, stream_of(call)));
  check(cudaStreamSynchronize(stream_of(call)));
}

void exclusive_sum(const Call& call, const int64_t* values, int64_t* sums, int64_t count) {
  if (count <= 0) return;
  with_workspace(call, [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, values, sums, count, stream_of(call));
  });
}

void sort_pairs(const Call& call, const int64_t* keys, int64_t* sorted_keys, const int64_t* values,
                int64_t* sorted_values, int64_t count) {
  if (count <= 0) return;
  with_workspace(call, [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(workspace, bytes, keys, sorted_keys, values, sorted_values, count, 0, 64,
                                           stream_of(call));
  });
}

}  // namespace device

void run_on_device(const Call& call, void (*body)(const Call&, const void*), const void* closure) {
  require(call.context().device >= 0, "the CUDA library", "cannot read host memory");
  const device::CurrentDevice current(static_cast<int>(call.context().device));
  body(call, closure);
}

}  // namespace paddlify::kernels
