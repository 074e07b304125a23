// A complex number that device code can use too.
#pragma once

#include "paddlify/core/half.h"

#if defined(__CUDACC__)
#include <cuda/std/complex>
#endif

namespace paddlify {

template <typename T>
struct alignas(2 * sizeof(T)) complex {
  using value_type = T;

  constexpr complex() = default;
  C10_HOST_DEVICE constexpr complex(const T& real, const T& imag = T()) : real_(real), imag_(imag) {}
  template <typename Other>
  C10_HOST_DEVICE constexpr complex(const complex<Other>& other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}
  template <typename Other>
  explicit constexpr complex(const std::complex<Other>& other)
      : real_(static_cast<T>(other.real())), imag_(static_cast<T>(other.imag())) {}
  template <typename Other>
  explicit constexpr operator std::complex<Other>() const {
    return {static_cast<Other>(real_), static_cast<Other>(imag_)};
  }
  C10_HOST_DEVICE explicit constexpr operator bool() const { return real_ != 0 || imag_ != 0; }

  C10_HOST_DEVICE constexpr T real() const { return real_; }
  C10_HOST_DEVICE constexpr T imag() const { return imag_; }
  C10_HOST_DEVICE constexpr void real(T value) { real_ = value; }
  C10_HOST_DEVICE constexpr void imag(T value) { imag_ = value; }

  C10_HOST_DEVICE friend constexpr complex operator+(complex a) { return a; }
  C10_HOST_DEVICE friend constexpr complex operator-(complex a) { return {-a.real_, -a.imag_}; }
  C10_HOST_DEVICE friend constexpr complex operator+(complex a, complex b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  C10_HOST_DEVICE friend constexpr complex operator-(complex a, complex b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  C10_HOST_DEVICE friend constexpr complex operator*(complex a, complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  C10_HOST_DEVICE friend constexpr complex operator*(complex a, T b) { return {a.real_ * b, a.imag_ * b}; }
  C10_HOST_DEVICE friend constexpr complex operator*(T a, complex b) { return b * a; }
  C10_HOST_DEVICE friend constexpr complex operator/(complex a, T b) { return {a.real_ / b, a.imag_ / b}; }
  // Smith's method, which does not overflow by squaring the divisor.
  C10_HOST_DEVICE friend complex operator/(complex a, complex b) {
    if (b.imag_ == 0) return a / b.real_;
    if (std::abs(b.real_) < std::abs(b.imag_)) return complex(a.imag_, -a.real_) / complex(b.imag_, -b.real_);
    const T ratio = b.imag_ / b.real_;
    return complex(a.real_ + a.imag_ * ratio, a.imag_ - a.real_ * ratio) / (b.real_ + b.imag_ * ratio);
  }
  C10_HOST_DEVICE friend constexpr bool operator==(complex a, complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  C10_HOST_DEVICE friend constexpr bool operator!=(complex a, complex b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& stream, complex a) { return stream << static_cast<std::complex<T>>(a); }

  C10_HOST_DEVICE constexpr complex& operator+=(complex other) { return *this = *this + other; }
  C10_HOST_DEVICE constexpr complex& operator-=(complex other) { return *this = *this - other; }
  C10_HOST_DEVICE constexpr complex& operator*=(complex other) { return *this = *this * other; }
  C10_HOST_DEVICE constexpr complex& operator*=(T other) { return *this = *this * other; }
  C10_HOST_DEVICE complex& operator/=(complex other) { return *this = *this / other; }

  T real_ = T();
  T imag_ = T();
};

template <typename T>
struct scalar_value_type {
  using type = T;
};
template <typename T>
struct scalar_value_type<complex<T>> {
  using type = T;
};

namespace detail {

template <typename T>
inline constexpr bool kIsComplex = !std::is_same_v<typename scalar_value_type<T>::type, T>;

#if defined(__CUDACC__)
namespace complex_math = ::cuda::std;
#else
namespace complex_math = ::std;
#endif

template <typename T>
C10_HOST_DEVICE complex_math::complex<T> standard(complex<T> value) {
  return {value.real(), value.imag()};
}
template <typename T>
C10_HOST_DEVICE complex<T> own(complex_math::complex<T> value) {
  return {value.real(), value.imag()};
}

}  // namespace detail
}  // namespace paddlify

// torch adds these to `std`, and most of them to the global namespace too.
namespace std {

template <typename T>
C10_HOST_DEVICE constexpr T real(const paddlify::complex<T>& value) {
  return value.real();
}
template <typename T>
C10_HOST_DEVICE constexpr T imag(const paddlify::complex<T>& value) {
  return value.imag();
}
template <typename T>
C10_HOST_DEVICE constexpr T norm(const paddlify::complex<T>& value) {
  return value.real() * value.real() + value.imag() * value.imag();
}
template <typename T>
C10_HOST_DEVICE constexpr paddlify::complex<T> conj(const paddlify::complex<T>& value) {
  return {value.real(), -value.imag()};
}
template <typename T>
C10_HOST_DEVICE T abs(const paddlify::complex<T>& value) {
  return std::hypot(value.real(), value.imag());
}
template <typename T>
C10_HOST_DEVICE T arg(const paddlify::complex<T>& value) {
  return std::atan2(value.imag(), value.real());
}

}  // namespace std

#define PADDLIFY_COMPLEX_FUNCTION(name)                                      \
  namespace paddlify::complex_functions {                                    \
  template <typename T>                                                      \
  C10_HOST_DEVICE complex<T> name(const complex<T>& value) {                 \
    return detail::own(detail::complex_math::name(detail::standard(value))); \
  }                                                                          \
  }                                                                          \
  using paddlify::complex_functions::name;                                   \
  namespace std {                                                            \
  using paddlify::complex_functions::name;                                   \
  }
PADDLIFY_COMPLEX_FUNCTION(acos)
PADDLIFY_COMPLEX_FUNCTION(asin)
PADDLIFY_COMPLEX_FUNCTION(atan)
PADDLIFY_COMPLEX_FUNCTION(cos)
PADDLIFY_COMPLEX_FUNCTION(cosh)
PADDLIFY_COMPLEX_FUNCTION(exp)
PADDLIFY_COMPLEX_FUNCTION(log)
PADDLIFY_COMPLEX_FUNCTION(log10)
PADDLIFY_COMPLEX_FUNCTION(sin)
PADDLIFY_COMPLEX_FUNCTION(sinh)
PADDLIFY_COMPLEX_FUNCTION(sqrt)
PADDLIFY_COMPLEX_FUNCTION(tan)
PADDLIFY_COMPLEX_FUNCTION(tanh)

namespace paddlify::complex_functions {

template <typename T, typename Exponent>
C10_HOST_DEVICE complex<T> pow(const complex<T>& base, const Exponent& exponent) {
  return detail::own(detail::complex_math::pow(detail::standard(base), detail::standard(complex<T>(exponent))));
}

}  // namespace paddlify::complex_functions
using paddlify::complex_functions::pow;
namespace std {
using paddlify::complex_functions::pow;
}
