// Real and complex numbers under one set of names, and matrices of them, for both the CPU and the GPU.
#pragma once

#include "common/elements.hpp"

namespace paddlify::kernels::linalg {

// std::complex does not work in device code, and its product is a library call.
template <class R>
struct Complex {
  R re, im;

  PADDLIFY_PORTABLE Complex operator-() const { return {-re, -im}; }
  PADDLIFY_PORTABLE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  PADDLIFY_PORTABLE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
  PADDLIFY_PORTABLE Complex operator*(Complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
  PADDLIFY_PORTABLE void operator+=(Complex b) { *this = *this + b; }
  PADDLIFY_PORTABLE void operator-=(Complex b) { *this = *this - b; }
};

template <class T>
constexpr bool kIsComplex = !std::is_floating_point_v<T>;

template <class T>
using Real = std::conditional_t<std::is_same_v<T, float> || std::is_same_v<T, Complex<float>>, float, double>;

template <class T>
PADDLIFY_PORTABLE T one() {
  if constexpr (kIsComplex<T>) {
    return {1, 0};
  } else {
    return 1;
  }
}

template <class T>
PADDLIFY_PORTABLE T conjugate(T x, [[maybe_unused]] bool wanted = true) {
  if constexpr (kIsComplex<T>) x.im = wanted ? -x.im : x.im;
  return x;
}

// A Hermitian matrix has a real diagonal, whatever is stored there.
template <class T>
PADDLIFY_PORTABLE T on_diagonal(T x, [[maybe_unused]] bool hermitian) {
  if constexpr (kIsComplex<T>) x.im = hermitian ? 0 : x.im;
  return x;
}

// The norm by which LAPACK compares pivots.
template <class T>
PADDLIFY_PORTABLE Real<T> magnitude(T x) {
  if constexpr (kIsComplex<T>) {
    return std::abs(x.re) + std::abs(x.im);
  } else {
    return std::abs(x);
  }
}

template <class T>
PADDLIFY_PORTABLE T reciprocal(T x) {
  if constexpr (kIsComplex<T>) {
    // Scaled, so that the squares neither overflow nor vanish.
    const Real<T> scale = magnitude(x), re = x.re / scale, im = x.im / scale, divisor = (re * re + im * im) * scale;
    return {re / divisor, -im / divisor};
  } else {
    return 1 / x;
  }
}

template <class T>
PADDLIFY_PORTABLE void exchange(T& a, T& b) {
  const T held = a;
  a = b;
  b = held;
}

// A matrix in someone else's memory, perhaps transposed or conjugated.
template <class T>
struct View {
  T* data;
  int64_t row_step, column_step;
  bool conjugated = false;

  PADDLIFY_PORTABLE T get(int64_t row, int64_t column) const {
    return conjugate(data[row * row_step + column * column_step], conjugated);
  }
  PADDLIFY_PORTABLE void set(int64_t row, int64_t column, T value) const {
    data[row * row_step + column * column_step] = conjugate(value, conjugated);
  }
  PADDLIFY_PORTABLE View from(int64_t row, int64_t column) const {
    return {data + row * row_step + column * column_step, row_step, column_step, conjugated};
  }
  PADDLIFY_PORTABLE View transposed(bool conjugating) const {
    return {data, column_step, row_step, conjugated != conjugating};
  }
};

// Matrix `item` of a batch, as `rows` by `columns`: the stored one, or else its adjoint.
template <class T>
PADDLIFY_PORTABLE View<T> matrix_of(T* batch, int64_t item, int64_t rows, int64_t columns, bool as_stored = true) {
  T* data = batch + item * rows * columns;
  return as_stored ? View<T>{data, columns, 1, false} : View<T>{data, 1, rows, true};
}

template <class Body>
void with_real_or_complex(const Tensor& tensor, const Body& body) {
  if (tensor.dtype() == PADDLIFY_COMPLEX64) return body(Complex<float>{});
  if (tensor.dtype() == PADDLIFY_COMPLEX128) return body(Complex<double>{});
  with_real(tensor, body);
}

}  // namespace paddlify::kernels::linalg
