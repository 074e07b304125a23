// Calls the kernels through their C interface, on any of the libraries that export it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/paddlify_kernel.h"

namespace paddlify::testing {

using Sizes = std::vector<int64_t>;
using Values = std::vector<double>;

// Memory that both the host and a backend can read. It converts to the argument of a kernel.
class Array {
 public:
  Array(const paddlify_tensor& described, std::shared_ptr<void> memory)
      : described_(described), memory_(std::move(memory)) {}

  operator const paddlify_tensor*() const { return &described_; }
  Sizes sizes() const { return {described_.sizes, described_.sizes + described_.rank}; }
  // A complex number counts as two values.
  Values values() const;
  void assign(const Values& values) const;

 private:
  paddlify_tensor described_;
  std::shared_ptr<void> memory_;
};

class Backend {
 public:
  // "baseline", "avx2" and "avx512" are the CPU library; "emulated" is the CUDA code run on the CPU; or "cuda".
  explicit Backend(const std::string& name);

  // Why it cannot run here, or nothing.
  const std::string& obstacle() const { return obstacle_; }
  bool runs_cuda_code() const { return context.device != PADDLIFY_HOST; }
  // float32 and float64, and both half types for CUDA code.
  std::vector<paddlify_dtype> reals() const;

  // Filled with rubbish, so that a result that is never written shows.
  Array empty(paddlify_dtype dtype, const Sizes& sizes) const;
  Array array(paddlify_dtype dtype, const Sizes& sizes, const Values& values) const;
  // Seeded and uniform.
  Array random(paddlify_dtype dtype, const Sizes& sizes, unsigned seed, double low = -1, double high = 1) const;

  void* symbol(const char* name) const;
  // The entry point without its context. It waits for the device, and returns the error or "".
  template <class Function>
  auto kernel(const char* name) const {
    return [this, function = reinterpret_cast<Function*>(symbol(name))](const auto&... arguments) {
      return finish(function(&context, arguments...));
    };
  }

  paddlify_context context{};

 private:
  std::string finish(const char* error) const;

  void* library_ = nullptr;
  bool on_gpu_ = false;
  std::string obstacle_;
};

// Where the build put a library: "cpu", "emulated", "cuda" or "cudart". Empty if there is none.
std::string library_path(const std::string& kind);

// The spacing of the numbers of a dtype just above 1.
double epsilon(paddlify_dtype dtype);

}  // namespace paddlify::testing

// KERNEL(backend, max_pool)(input, window, ...) calls paddlify_max_pool.
#define KERNEL(backend, name) (backend).kernel<decltype(paddlify_##name)>("paddlify_" #name)
