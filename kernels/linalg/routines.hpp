// The few vectorised loops that the CPU's algorithms spend their time in.
//
// They stand where a BLAS would. The LAPACK in Paddle's wheel is 10 to 50 times slower than torch's on all but tiny
// matrices, and NumPy's, where there is one, is about level with it and brings a second pool of threads.
#pragma once

#include "common/processor.hpp"
#include "linalg/scalars.hpp"

namespace paddlify::kernels::linalg {

// The elements in a cache line, which is also the widest vector.
template <class T>
constexpr int64_t kLine = 64 / sizeof(T);

// Contiguous rows that may be read and written up to the next whole line.
template <class T>
struct Rows {
  T* data;
  int64_t step;
};

template <class T>
struct Routines {
  // c -= a b, for a `c` of `rows` by `columns`. An entry's rounding depends on `depth` alone, not on its place.
  void (*subtract_product)(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t columns, int64_t depth);
  // In each view the rows or the columns are contiguous. Neither needs padding.
  void (*copy)(const View<T>& to, const View<T>& from, int64_t rows, int64_t columns);
  // The place of the first NaN, or else of the first largest magnitude. Reads up to a line past the end.
  int64_t (*largest)(const T* x, int64_t count);
  // Without conjugation.
  T (*dot)(const T* x, const T* y, int64_t count);
  // y -= factor x
  void (*subtract_multiple)(T* y, T factor, const T* x, int64_t count);
};

template <Isa, class T>
Routines<T> routines();

template <class T>
Routines<T> routines_for(const Call& call) {
  Routines<T> chosen{};
  with_isa(call, [&](auto isa) { chosen = routines<isa(), T>(); });
  return chosen;
}

}  // namespace paddlify::kernels::linalg
