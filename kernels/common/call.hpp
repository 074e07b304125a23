// The C++ side of the C interface: checked tensors, and errors as exceptions that stop at the entry point.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "common/paddlify_kernel.h"

namespace paddlify::kernels {

using std::int64_t;

// Ends the call with the message "`subject` `problem`".
[[noreturn]] void fail(const char* subject, const char* problem);

inline void require(bool condition, const char* subject, const char* problem) {
  if (!condition) fail(subject, problem);
}

// The product of two sizes, or an error if it does not fit.
int64_t checked_product(int64_t a, int64_t b, const char* subject);

// One argument. The `require_` members return it, so that they can be chained.
class Tensor {
 public:
  // An optional argument that was left out.
  Tensor() = default;
  Tensor(const paddlify_tensor& described, const char* name);

  explicit operator bool() const { return name_ != nullptr; }
  const char* name() const { return name_; }
  paddlify_dtype dtype() const { return static_cast<paddlify_dtype>(described_.dtype); }
  int64_t rank() const { return described_.rank; }
  int64_t size(int64_t axis) const { return described_.sizes[axis]; }
  std::span<const int64_t> sizes() const { return {described_.sizes, static_cast<std::size_t>(rank())}; }
  int64_t count() const { return count_; }
  template <class T>
  T* data() const {
    return static_cast<T*>(described_.data);
  }

  Tensor require_dtype(paddlify_dtype wanted) const;
  Tensor require_rank(int64_t wanted) const;
  Tensor require_sizes(std::span<const int64_t> wanted) const;
  Tensor require_sizes(std::initializer_list<int64_t> wanted) const {
    return require_sizes(std::span(wanted.begin(), wanted.size()));
  }
  Tensor require_like(const Tensor& other) const { return require_dtype(other.dtype()).require_sizes(other.sizes()); }

 private:
  paddlify_tensor described_{};
  const char* name_ = nullptr;
  int64_t count_ = 0;
};

class Call {
 public:
  explicit Call(const paddlify_context& context) : context_(context) {}

  const paddlify_context& context() const { return context_; }
  // Refuses a tensor that is missing, malformed or on another device.
  Tensor tensor(const paddlify_tensor* described, const char* name) const;
  Tensor optional(const paddlify_tensor* described, const char* name) const {
    return described == nullptr ? Tensor() : tensor(described, name);
  }

 private:
  paddlify_context context_;
};

// Each library defines this: it runs `body` with the context's device current, or refuses the device.
void run_on_device(const Call& call, void (*body)(const Call&, const void*), const void* closure);

const char* run_erased(const paddlify_context* context, void (*body)(const Call&, const void*), const void* closure);

// The body of every entry point: `return run(context, [&](const Call& call) { ... });`
template <class Body>
const char* run(const paddlify_context* context, const Body& body) {
  return run_erased(
      context, [](const Call& call, const void* closure) { (*static_cast<const Body*>(closure))(call); }, &body);
}

}  // namespace paddlify::kernels
