#include "common/call.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

namespace paddlify::kernels {
namespace {

constexpr std::array kDtypeNames = {"float32",    "float64", "float16", "bfloat16", "complex64",
                                    "complex128", "int32",   "int64",   "uint8"};

std::string listed(std::span<const int64_t> sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

[[noreturn]] void mismatch(const char* name, const char* what, const std::string& found, const std::string& wanted) {
  fail(name, (std::string("has ") + what + " " + found + ", not " + wanted).c_str());
}

}  // namespace

void fail(const char* subject, const char* problem) { throw std::runtime_error(std::string(subject) + " " + problem); }

int64_t checked_product(int64_t a, int64_t b, const char* subject) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), subject, "is too large for 64-bit sizes");
  return product;
}

Tensor::Tensor(const paddlify_tensor& described, const char* name) : described_(described), name_(name), count_(1) {
  require(described.dtype >= 0 && described.dtype < std::ssize(kDtypeNames), name, "has an unknown dtype");
  require(rank() >= 0 && rank() <= PADDLIFY_MAX_RANK, name, "has too many axes");
  for (const int64_t extent : sizes()) {
    require(extent >= 0, name, "has a negative size");
    count_ = checked_product(count_, extent, name);
  }
  require(count_ == 0 || described.data != nullptr, name, "has no memory");
}

Tensor Tensor::require_dtype(paddlify_dtype wanted) const {
  if (*this && dtype() != wanted) mismatch(name_, "dtype", kDtypeNames[dtype()], kDtypeNames[wanted]);
  return *this;
}

Tensor Tensor::require_rank(int64_t wanted) const {
  if (*this && rank() != wanted) mismatch(name_, "rank", std::to_string(rank()), std::to_string(wanted));
  return *this;
}

Tensor Tensor::require_sizes(std::span<const int64_t> wanted) const {
  if (*this && !std::ranges::equal(sizes(), wanted)) mismatch(name_, "shape", listed(sizes()), listed(wanted));
  return *this;
}

Tensor Call::tensor(const paddlify_tensor* described, const char* name) const {
  require(described != nullptr, name, "is missing");
  require(described->device == context_.device, name, "is on another device");
  return {*described, name};
}

const char* run_erased(const paddlify_context* context, void (*body)(const Call&, const void*), const void* closure) {
  thread_local std::array<char, 256> message;
  try {
    require(context != nullptr, "the context", "is missing");
    run_on_device(Call(*context), body, closure);
    return nullptr;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    std::snprintf(message.data(), message.size(), "%s", error.what());
    return message.data();
  }
}

}  // namespace paddlify::kernels
