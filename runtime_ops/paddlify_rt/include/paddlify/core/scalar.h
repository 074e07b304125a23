// A number of any of Python's four kinds.
#pragma once

#include "paddlify/core/array_ref.h"
#include "paddlify/core/scalar_type.h"

namespace paddlify {

class Scalar {
 public:
  Scalar() = default;
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T value) : type_(std::is_same_v<T, bool> ? kBool : kLong), whole_(static_cast<int64_t>(value)) {}
  template <typename T, std::enable_if_t<std::is_enum_v<T> && std::is_convertible_v<T, int>, int> = 0>
  Scalar(T value) : whole_(value) {}
  template <typename T, std::enable_if_t<std::is_floating_point_v<T> || is_reduced_floating_point_v<T>, int> = 0>
  Scalar(T value) : type_(kDouble), parts_(static_cast<double>(value)) {}
  template <typename T>
  Scalar(complex<T> value) : type_(kComplexDouble), parts_(value) {}
  Scalar(SymInt value) : whole_(value) {}

  ScalarType type() const { return type_; }
  bool isBoolean() const { return type_ == kBool; }
  bool isIntegral(bool include_bool = false) const { return isIntegralType(type_, include_bool); }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isComplex() const { return type_ == kComplexDouble; }

  // Throws unless the value is within the range of T.
  template <typename T>
  T to() const {
    const complex<double> parts = isIntegral(true) ? complex<double>(static_cast<double>(whole_)) : parts_;
    if constexpr (detail::kIsComplex<T>) {
      return parts;
    } else if constexpr (std::is_same_v<T, bool>) {
      return static_cast<bool>(parts);
    } else {
      TORCH_CHECK(parts.imag() == 0 && fits<T>(parts.real()), "value cannot be converted to type ",
                  CppTypeToScalarType<T>::value, " without overflow");
      return isIntegral(true) ? static_cast<T>(whole_) : static_cast<T>(parts.real());
    }
  }
#define PADDLIFY_EACH(Type, Name, number) \
  Type to##Name() const { return to<Type>(); }
  PADDLIFY_FOR_EACH_NUMBER_TYPE(PADDLIFY_EACH)
#undef PADDLIFY_EACH

  Scalar operator-() const {
    TORCH_CHECK(!isBoolean(), "a boolean cannot be negated");
    return isIntegral() ? Scalar(-whole_) : isComplex() ? Scalar(-parts_) : Scalar(-parts_.real());
  }
  bool equal(const Scalar& other) const {
    return isIntegral(true) && other.isIntegral(true) ? whole_ == other.whole_
                                                      : toComplexDouble() == other.toComplexDouble();
  }
  friend std::ostream& operator<<(std::ostream& stream, const Scalar& value) {
    if (value.isBoolean()) return stream << (value.whole_ != 0 ? "true" : "false");
    return value.isIntegral()  ? stream << value.whole_
           : value.isComplex() ? stream << value.parts_
                               : stream << value.parts_.real();
  }

 private:
  template <typename T>
  bool fits(double value) const {
    using Limits = std::numeric_limits<T>;
    const auto most = static_cast<double>(Limits::max());
    // As in torch, a negative integer wraps around to an unsigned one.
    const double least = !Limits::is_signed && isIntegral() ? -most : static_cast<double>(Limits::lowest());
    return std::isfinite(value) ? least <= value && value <= most : Limits::has_infinity;
  }

  ScalarType type_ = kLong;
  int64_t whole_ = 0;
  complex<double> parts_;
};

}  // namespace paddlify
