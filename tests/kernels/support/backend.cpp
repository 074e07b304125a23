#include "support/backend.hpp"

#include <dlfcn.h>

#include <array>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>
#include <thread>

#include "common/elements.hpp"

namespace paddlify::testing {
namespace {

void run_on_new_threads(void (*work)(void*), void* argument, unsigned threads, unsigned) {
  std::vector<std::jthread> others;
  for (unsigned thread = 1; thread < threads; ++thread) others.emplace_back(work, argument);
  work(argument);
}

// The CUDA runtime is loaded by name, so that these tests build without a toolkit.
template <class... Arguments>
int cuda(const char* name, Arguments... arguments) {
  static void* const runtime = dlopen(library_path("cudart").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = runtime == nullptr ? nullptr : dlsym(runtime, name);
  return function == nullptr ? -1 : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

void* side_stream() {
  constexpr unsigned kNonBlocking = 1;
  static void* stream = nullptr;
  if (stream == nullptr) cuda("cudaStreamCreateWithFlags", &stream, kNonBlocking);
  return stream;
}

bool processor_has([[maybe_unused]] int64_t vector_bytes) {
#ifdef __x86_64__
  if (vector_bytes == 64) return __builtin_cpu_supports("avx512bw");
  if (vector_bytes == 32) return __builtin_cpu_supports("avx2");
#endif
  return vector_bytes == 16;
}

std::size_t value_count(const paddlify_tensor& tensor) {
  const int64_t parts = tensor.dtype == PADDLIFY_COMPLEX64 || tensor.dtype == PADDLIFY_COMPLEX128 ? 2 : 1;
  return static_cast<std::size_t>(std::accumulate(tensor.sizes, tensor.sizes + tensor.rank, parts, std::multiplies()));
}

template <class Body>
void with_values(const paddlify_tensor& tensor, const Body& body) {
  switch (tensor.dtype) {
    case PADDLIFY_FLOAT32:
    case PADDLIFY_COMPLEX64:
      return body(static_cast<float*>(tensor.data));
    case PADDLIFY_FLOAT16:
      return body(static_cast<kernels::Float16*>(tensor.data));
    case PADDLIFY_BFLOAT16:
      return body(static_cast<kernels::BFloat16*>(tensor.data));
    case PADDLIFY_INT32:
      return body(static_cast<int32_t*>(tensor.data));
    case PADDLIFY_INT64:
      return body(static_cast<int64_t*>(tensor.data));
    case PADDLIFY_UINT8:
      return body(static_cast<uint8_t*>(tensor.data));
    default:
      return body(static_cast<double*>(tensor.data));
  }
}

}  // namespace

Values Array::values() const {
  Values values(value_count(described_));
  with_values(described_, [&](const auto* data) {
    for (double& value : values) value = static_cast<double>(kernels::widen(*data++));
  });
  return values;
}

void Array::assign(const Values& values) const {
  if (values.size() != value_count(described_)) throw std::length_error("the values do not fill the array");
  with_values(described_, [&]<class T>(T* data) {
    for (const double value : values) *data++ = kernels::narrow<T>(static_cast<kernels::Wide<T>>(value));
  });
}

Backend::Backend(const std::string& name) : on_gpu_(name == "cuda") {
  const bool cuda_code = on_gpu_ || name == "emulated";
  const int64_t vector_bytes = name == "avx512" ? 64 : name == "avx2" ? 32 : 16;
  context = {cuda_code ? 0 : PADDLIFY_HOST, nullptr, 3, run_on_new_threads, vector_bytes};
  const std::string path = library_path(cuda_code ? name : "cpu");
  int devices = 0;
  if (path.empty()) {
    obstacle_ = "the " + name + " library was not built";
  } else if (on_gpu_ && (cuda("cudaGetDeviceCount", &devices) != 0 || devices == 0)) {
    obstacle_ = "there is no GPU";
  } else if (!processor_has(vector_bytes)) {
    obstacle_ = "this processor has no " + name;
  } else {
    library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    if (on_gpu_) context.stream = side_stream();
  }
}

std::vector<paddlify_dtype> Backend::reals() const {
  if (!runs_cuda_code()) return {PADDLIFY_FLOAT32, PADDLIFY_FLOAT64};
  return {PADDLIFY_FLOAT32, PADDLIFY_FLOAT64, PADDLIFY_FLOAT16, PADDLIFY_BFLOAT16};
}

Array Backend::empty(paddlify_dtype dtype, const Sizes& sizes) const {
  paddlify_tensor tensor{nullptr, dtype, context.device, std::ssize(sizes), {}};
  std::copy(sizes.begin(), sizes.end(), tensor.sizes);
  std::size_t bytes = value_count(tensor);
  with_values(tensor, [&](const auto* data) { bytes *= sizeof *data; });
  std::shared_ptr<void> memory;
  if (on_gpu_) {
    constexpr unsigned kAttachGlobal = 1;
    if (cuda("cudaMallocManaged", &tensor.data, bytes + 1, kAttachGlobal) != 0) throw std::bad_alloc();
    memory.reset(tensor.data, [](void* data) { cuda("cudaFree", data); });
  } else {
    memory.reset(new char[bytes], std::default_delete<char[]>());
    tensor.data = memory.get();
  }
  std::memset(tensor.data, 0x7B, bytes);
  return {tensor, memory};
}

Array Backend::array(paddlify_dtype dtype, const Sizes& sizes, const Values& values) const {
  Array made = empty(dtype, sizes);
  made.assign(values);
  return made;
}

Array Backend::random(paddlify_dtype dtype, const Sizes& sizes, unsigned seed, double low, double high) const {
  Array made = empty(dtype, sizes);
  std::mt19937 engine(seed);
  Values values = made.values();
  for (double& value : values) value = low + (high - low) * (static_cast<double>(engine()) / 0x1p32);
  made.assign(values);
  return made;
}

void* Backend::symbol(const char* name) const {
  void* found = dlsym(library_, name);
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

std::string Backend::finish(const char* error) const {
  if (on_gpu_ && cuda("cudaStreamSynchronize", context.stream) != 0) return "the GPU reported an error";
  return error == nullptr ? "" : error;
}

double epsilon(paddlify_dtype dtype) {
  constexpr std::array kByDtype = {0x1p-23, 0x1p-52, 0x1p-10, 0x1p-7, 0x1p-23, 0x1p-52, 0.0, 0.0, 0.0};
  return kByDtype.at(dtype);
}

}  // namespace paddlify::testing
