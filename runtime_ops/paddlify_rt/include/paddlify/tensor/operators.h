// Arithmetic on tensors, written with symbols.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define PADDLIFY_TENSOR_OPERATOR(op, name)                                          \
  inline Tensor operator op(const Tensor& a, const Tensor& b) { return a.name(b); } \
  inline Tensor operator op(const Tensor& a, const Scalar& b) { return a.name(b); }
// With the number on the right, `mirrored` gives the same result.
#define PADDLIFY_MIRRORED_OPERATOR(op, name, mirrored) \
  PADDLIFY_TENSOR_OPERATOR(op, name)                   \
  inline Tensor operator op(const Scalar& a, const Tensor& b) { return b.mirrored(a); }
// torch first casts the number to the tensor's dtype.
#define PADDLIFY_FILLED_OPERATOR(op, name) \
  PADDLIFY_TENSOR_OPERATOR(op, name)       \
  inline Tensor operator op(const Scalar& a, const Tensor& b) { return b.new_full(b.sizes(), a).name##_(b); }
// Templates, so that a temporary such as `x[0]` can stand on the left.
#define PADDLIFY_WRITING_OPERATOR(op, name)                                                                         \
  template <typename Left, typename Right, typename = std::enable_if_t<std::is_same_v<std::decay_t<Left>, Tensor>>> \
  Tensor& operator op(Left&& a, const Right& b) {                                                                   \
    return a.name(b);                                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

PADDLIFY_MIRRORED_OPERATOR(+, add, add)
PADDLIFY_MIRRORED_OPERATOR(*, mul, mul)
PADDLIFY_FILLED_OPERATOR(-, sub)
PADDLIFY_FILLED_OPERATOR(/, div)
PADDLIFY_FILLED_OPERATOR(%, remainder)
PADDLIFY_MIRRORED_OPERATOR(&, bitwise_and, bitwise_and)
PADDLIFY_MIRRORED_OPERATOR(|, bitwise_or, bitwise_or)
PADDLIFY_MIRRORED_OPERATOR(^, bitwise_xor, bitwise_xor)
PADDLIFY_MIRRORED_OPERATOR(<, lt, gt)
PADDLIFY_MIRRORED_OPERATOR(<=, le, ge)
PADDLIFY_MIRRORED_OPERATOR(>, gt, lt)
PADDLIFY_MIRRORED_OPERATOR(>=, ge, le)
PADDLIFY_MIRRORED_OPERATOR(==, eq, eq)
PADDLIFY_MIRRORED_OPERATOR(!=, ne, ne)
PADDLIFY_WRITING_OPERATOR(+=, add_)
PADDLIFY_WRITING_OPERATOR(-=, sub_)
PADDLIFY_WRITING_OPERATOR(*=, mul_)
PADDLIFY_WRITING_OPERATOR(/=, div_)
PADDLIFY_WRITING_OPERATOR(&=, bitwise_and_)
PADDLIFY_WRITING_OPERATOR(|=, bitwise_or_)
PADDLIFY_WRITING_OPERATOR(^=, bitwise_xor_)

inline Tensor operator-(const Tensor& a) { return a.neg(); }
inline Tensor operator~(const Tensor& a) { return a.bitwise_not(); }

inline std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << bridge::ask<std::string>("text_of", {tensor});
}
inline void print(const Tensor& tensor) { std::cout << tensor; }

}  // namespace paddlify
