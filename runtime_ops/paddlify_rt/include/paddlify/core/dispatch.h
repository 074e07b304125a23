// The macros that run a lambda with `scalar_t` set to a tensor's element type.
#pragma once

#include "paddlify/core/scalar_type.h"

namespace paddlify::detail {

inline ScalarType dispatched_type(ScalarType type) { return type; }
// Older code passes `tensor.type()`.
template <typename Properties>
auto dispatched_type(const Properties& type) -> decltype(type.scalarType()) {
  return type.scalarType();
}

}  // namespace paddlify::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and case labels.
#define AT_DISPATCH_SWITCH(dtype, name, ...)                                                                      \
  [&] {                                                                                                           \
    const ::paddlify::ScalarType _st = ::paddlify::detail::dispatched_type(dtype);                                \
    switch (_st) {                                                                                                \
      __VA_ARGS__                                                                                                 \
      default:                                                                                                    \
        ::paddlify::detail::fail<::paddlify::NotImplementedError>("", '"', name, "\" not implemented for '", _st, \
                                                                  "'");                                           \
    }                                                                                                             \
  }()

#define AT_PRIVATE_CASE_TYPE_USING_HINT(dtype, alias, ...)                        \
  case dtype: {                                                                   \
    using alias [[maybe_unused]] = ::paddlify::impl::ScalarTypeToCPPTypeT<dtype>; \
    return __VA_ARGS__();                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define AT_DISPATCH_CASE(dtype, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(dtype, scalar_t, __VA_ARGS__)

#define AT_DISPATCH_INDEX_TYPES(dtype, name, ...)                                            \
  AT_DISPATCH_SWITCH(dtype, name,                                                            \
                     AT_PRIVATE_CASE_TYPE_USING_HINT(::paddlify::kInt, index_t, __VA_ARGS__) \
                         AT_PRIVATE_CASE_TYPE_USING_HINT(::paddlify::kLong, index_t, __VA_ARGS__))

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::paddlify::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::paddlify::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES(...) \
  AT_DISPATCH_CASE(::paddlify::kComplexDouble, __VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kComplexFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)        \
  AT_DISPATCH_CASE(::paddlify::kByte, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::paddlify::kChar, __VA_ARGS__)  \
  AT_DISPATCH_CASE(::paddlify::kShort, __VA_ARGS__) \
  AT_DISPATCH_CASE(::paddlify::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES_AND_HALF(...) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kHalf, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES(...) \
  AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_HALF(...) \
  AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(::paddlify::kHalf, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX(...) \
  AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_COMPLEX_TYPES(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_COMPLEX_TYPES(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_FLOATING_TYPES_AND_HALF(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(dtype, name, ...) AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_HALF(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_ALL_TYPES_AND_HALF(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX(dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX(__VA_ARGS__))

// A group of types, and up to four more.
#define PADDLIFY_CASES1(group, a, ...) AT_DISPATCH_CASE_##group(__VA_ARGS__) AT_DISPATCH_CASE(a, __VA_ARGS__)
#define PADDLIFY_CASES2(group, a, b, ...) PADDLIFY_CASES1(group, a, __VA_ARGS__) AT_DISPATCH_CASE(b, __VA_ARGS__)
#define PADDLIFY_CASES3(group, a, b, c, ...) PADDLIFY_CASES2(group, a, b, __VA_ARGS__) AT_DISPATCH_CASE(c, __VA_ARGS__)
#define PADDLIFY_CASES4(group, a, b, c, d, ...) \
  PADDLIFY_CASES3(group, a, b, c, __VA_ARGS__) AT_DISPATCH_CASE(d, __VA_ARGS__)
#define PADDLIFY_DISPATCH1(group, a, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, PADDLIFY_CASES1(group, a, __VA_ARGS__))
#define PADDLIFY_DISPATCH2(group, a, b, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, PADDLIFY_CASES2(group, a, b, __VA_ARGS__))
#define PADDLIFY_DISPATCH3(group, a, b, c, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, PADDLIFY_CASES3(group, a, b, c, __VA_ARGS__))
#define PADDLIFY_DISPATCH4(group, a, b, c, d, dtype, name, ...) \
  AT_DISPATCH_SWITCH(dtype, name, PADDLIFY_CASES4(group, a, b, c, d, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES_AND(...) PADDLIFY_DISPATCH1(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) PADDLIFY_DISPATCH2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) PADDLIFY_DISPATCH3(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND4(...) PADDLIFY_DISPATCH4(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES_AND(...) PADDLIFY_DISPATCH1(COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) PADDLIFY_DISPATCH1(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(...) PADDLIFY_DISPATCH1(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2(...) PADDLIFY_DISPATCH2(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND3(...) PADDLIFY_DISPATCH3(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND4(...) PADDLIFY_DISPATCH4(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) PADDLIFY_DISPATCH1(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) PADDLIFY_DISPATCH2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) PADDLIFY_DISPATCH3(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(...) PADDLIFY_DISPATCH1(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(...) PADDLIFY_DISPATCH2(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(...) PADDLIFY_DISPATCH3(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND4(...) PADDLIFY_DISPATCH4(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)

#define AT_DISPATCH_CASE_FLOATING_TYPES_AND(...) PADDLIFY_CASES1(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES_AND2(...) PADDLIFY_CASES2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES_AND3(...) PADDLIFY_CASES3(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES_AND4(...) PADDLIFY_CASES4(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_COMPLEX_TYPES_AND(...) PADDLIFY_CASES1(COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES_AND(...) PADDLIFY_CASES1(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND1(...) PADDLIFY_CASES1(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND2(...) PADDLIFY_CASES2(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND3(...) PADDLIFY_CASES3(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_AND_COMPLEX_TYPES_AND4(...) PADDLIFY_CASES4(FLOATING_AND_COMPLEX_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND(...) PADDLIFY_CASES1(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND2(...) PADDLIFY_CASES2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND3(...) PADDLIFY_CASES3(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX_AND(...) PADDLIFY_CASES1(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX_AND2(...) PADDLIFY_CASES2(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX_AND3(...) PADDLIFY_CASES3(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES_AND_COMPLEX_AND4(...) PADDLIFY_CASES4(ALL_TYPES_AND_COMPLEX, __VA_ARGS__)
