#include <utility>

#include "common/simd.hpp"
#include "linalg/routines.hpp"

namespace paddlify::kernels::linalg {
namespace {

// A vector holds complex numbers as memory does, in pairs of lanes.
template <class T>
using Pack = simd::Vector<Real<T>>;
template <class T>
using Bits = simd::Vector<simd::Whole<Real<T>>>;
template <class T>
constexpr int64_t kWidth = PADDLIFY_VECTOR_BYTES / sizeof(T);
template <class T>
constexpr auto kEachLane = std::make_integer_sequence<int, simd::kLanes<Real<T>>>{};

template <class T>
PADDLIFY_INLINE Pack<T> load(const T* from) {
  return simd::load(reinterpret_cast<const Real<T>*>(from));
}

template <class T>
PADDLIFY_INLINE void store(T* to, Pack<T> pack) {
  simd::store(reinterpret_cast<Real<T>*>(to), pack);
}

// Swaps neighbouring groups of `Distance` lanes.
template <int Distance, class V, int... Lane>
PADDLIFY_INLINE V swapped(V v, std::integer_sequence<int, Lane...>) {
  return V{v[Lane ^ Distance]...};
}

// The element that each lane belongs to.
template <class T, int... Lane>
PADDLIFY_INLINE Bits<T> places(std::integer_sequence<int, Lane...>) {
  return Bits<T>{(kIsComplex<T> ? Lane / 2 : Lane)...};
}

// With swapped pairs, these signs multiply by i.
template <class T, int... Lane>
PADDLIFY_INLINE Pack<T> turning_signs(std::integer_sequence<int, Lane...>) {
  return Pack<T>{static_cast<Real<T>>(Lane % 2 * 2 - 1)...};
}

// Combines all lanes, and leaves the result in each.
template <class T, int Distance = 1, class V, class Combine>
PADDLIFY_INLINE V across_lanes(V v, const Combine& combine) {
  if constexpr (Distance < simd::kLanes<Real<T>>) {
    return across_lanes<T, 2 * Distance>(combine(v, swapped<Distance>(v, kEachLane<T>)), combine);
  } else {
    return v;
  }
}

// sum += factor * pack. The opposite `signs` conjugate the factor.
template <class T>
PADDLIFY_INLINE void accumulate(Pack<T>& sum, T factor, Pack<T> pack, [[maybe_unused]] Pack<T> signs) {
  if constexpr (kIsComplex<T>) {
    sum += factor.re * pack;
    sum += factor.im * (swapped<1>(pack, kEachLane<T>) * signs);
  } else {
    sum += factor * pack;
  }
}

// One tile of c -= a b, with its sums in registers.
template <int Height, int Packs, class T>
PADDLIFY_INLINE void subtract_tile(Rows<T> c, const View<T>& a, Rows<T> b, int64_t depth) {
  const Pack<T> signs = a.conjugated ? -turning_signs<T>(kEachLane<T>) : turning_signs<T>(kEachLane<T>);
  Pack<T> sums[Height * Packs];
#pragma GCC unroll 16
  for (Pack<T>& sum : sums) sum = Pack<T>{};
  for (int64_t step = 0; step < depth; ++step) {
#pragma GCC unroll 16
    for (int at = 0; at < Height * Packs; ++at) {
      accumulate(sums[at], a.data[at / Packs * a.row_step + step * a.column_step],
                 load(b.data + step * b.step + at % Packs * kWidth<T>), signs);
    }
  }
#pragma GCC unroll 16
  for (int at = 0; at < Height * Packs; ++at) {
    T* const target = c.data + at / Packs * c.step + at % Packs * kWidth<T>;
    store(target, load(target) - sums[at]);
  }
}

// Out of line, because inside the loops over tiles the compiler keeps an address for every sum, and spills them.
template <int Height, int Packs, class T>
[[gnu::noinline]] void subtract_tall_tile(Rows<T> c, const View<T>& a, Rows<T> b, int64_t depth) {
  subtract_tile<Height, Packs>(c, a, b, depth);
}

template <class T>
PADDLIFY_INLINE void subtract_row(T* c, const View<T>& a, Rows<T> b, int64_t columns, int64_t depth) {
  int64_t at = 0;
  for (; at + 3 * kWidth<T> < columns; at += 4 * kWidth<T>)
    subtract_tile<1, 4>({c + at, 0}, a, {b.data + at, b.step}, depth);
  for (; at < columns; at += kWidth<T>) subtract_tile<1, 1>({c + at, 0}, a, {b.data + at, b.step}, depth);
}

// Sixteen sums fit the 32 registers of AVX-512, and twelve the 16 of the others. Complex products need more to spare.
template <class T>
constexpr int kWidestTile = kIsComplex<T>          ? 2
                            : kIsa == Isa::kAvx512 ? 4
                                                   : 3;
// So many rows of a band of `b` stay in the first cache.
constexpr int64_t kDepth = 64;
constexpr int kHeight = 4;

// Takes as many bands of `Packs` vectors as there are from column `left` on. `rows` is a multiple of `kHeight`.
template <int Packs, class T>
PADDLIFY_INLINE void subtract_bands(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t& left,
                                    int64_t columns, int64_t depth) {
  for (; left + (Packs - 1) * kWidth<T> < columns; left += Packs * kWidth<T>) {
    const Rows<T> band{b.data + left, b.step};
    int64_t row = 0;
    if constexpr (Packs == 1 && !kIsComplex<T>) {
      // Fewer than eight sums would wait for each other.
      for (; row + int64_t{2} * kHeight <= rows; row += int64_t{2} * kHeight) {
        subtract_tall_tile<2 * kHeight, Packs>({c.data + row * c.step + left, c.step}, a.from(row, 0), band, depth);
      }
    }
    for (; row < rows; row += kHeight) {
      subtract_tall_tile<kHeight, Packs>({c.data + row * c.step + left, c.step}, a.from(row, 0), band, depth);
    }
  }
}

template <class T>
[[gnu::noinline]] void subtract_matrix(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t columns,
                                       int64_t depth) {
  const int64_t tiled = rows / kHeight * kHeight;
  for (int64_t start = 0; start < depth; start += kDepth) {
    const View<T> a_part = a.from(0, start);
    const Rows<T> b_part{b.data + start * b.step, b.step};
    const int64_t taken = depth - start < kDepth ? depth - start : kDepth;
    int64_t left = 0;
    if constexpr (kWidestTile < T >> 2) subtract_bands<kWidestTile<T>>(c, a_part, b_part, tiled, left, columns, taken);
    subtract_bands<2>(c, a_part, b_part, tiled, left, columns, taken);
    subtract_bands<1>(c, a_part, b_part, tiled, left, columns, taken);
    for (int64_t row = tiled; row < rows; ++row)
      subtract_row(c.data + row * c.step, a_part.from(row, 0), b_part, columns, taken);
  }
}

template <class T>
void subtract_product(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t columns, int64_t depth) {
  // Most calls for small matrices are of this kind.
  if (rows == 1 && depth <= kDepth) return subtract_row(c.data, a, b, columns, depth);
  subtract_matrix(c, a, b, rows, columns, depth);
}

// Transposes a square of vectors, by swapping ever larger squares across the diagonal.
template <class T, int Distance = 1>
PADDLIFY_INLINE void transpose(Pack<T>* square) {
  if constexpr (Distance < kWidth<T>) {
    constexpr int kLanesApart = kIsComplex<T> ? 2 * Distance : Distance;
    const auto second = (places<T>(kEachLane<T>) & Distance) != 0;
#pragma GCC unroll 16
    for (int row = 0; row < kWidth<T>; ++row) {
      if ((row & Distance) != 0) continue;
      const Pack<T> upper = square[row], lower = square[row + Distance];
      square[row] = second ? swapped<kLanesApart>(lower, kEachLane<T>) : upper;
      square[row + Distance] = second ? lower : swapped<kLanesApart>(upper, kEachLane<T>);
    }
    transpose<T, 2 * Distance>(square);
  }
}

template <class T>
void copy(const View<T>& target, const View<T>& source, int64_t rows, int64_t columns) {
  if (target.column_step != 1) return copy(target.transposed(false), source.transposed(false), columns, rows);
  const View<T> to = target, from = source;
  constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;
  const Pack<T> signs = to.conjugated != from.conjugated ? -turning_signs<T>(kEachLane<T>) : simd::splat<Real<T>>(1);
  const auto get = [&](int64_t row, int64_t column, int64_t count) {
    const Pack<T> pack = simd::load_some(reinterpret_cast<Real<T>*>(from.from(row, column).data), count * kParts);
    return kIsComplex<T> ? pack * signs : pack;
  };
  const auto put = [&](int64_t row, int64_t column, Pack<T> pack) {
    simd::store_some(reinterpret_cast<Real<T>*>(to.data + row * to.row_step + column), pack,
                     (columns - column) * kParts);
  };
  if (from.column_step == 1) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; column += kWidth<T>)
        put(row, column, get(row, column, columns - column));
    }
    return;
  }
  for (int64_t top = 0; top < rows; top += kWidth<T>) {
    for (int64_t left = 0; left < columns; left += kWidth<T>) {
      Pack<T> square[kWidth<T>];
      for (int64_t at = 0; at < kWidth<T>; ++at)
        square[at] = left + at < columns ? get(top, left + at, rows - top) : Pack<T>{};
      transpose<T>(square);
      for (int64_t at = 0; at < kWidth<T> && top + at < rows; ++at) put(top + at, left, square[at]);
    }
  }
}

// Magnitudes as integers in the same order, with every NaN as one value above infinity.
template <class T>
PADDLIFY_INLINE Bits<T> ranks(Pack<T> pack) {
  const auto sign = reinterpret_cast<Bits<T>>(-Pack<T>{});
  const auto nan = reinterpret_cast<Bits<T>>(simd::splat(static_cast<Real<T>>(INFINITY))) + 1;
  Bits<T> bits = reinterpret_cast<Bits<T>>(pack) & ~sign;
  if constexpr (kIsComplex<T>) {
    const auto parts = reinterpret_cast<Pack<T>>(bits);
    bits = reinterpret_cast<Bits<T>>(parts + swapped<1>(parts, kEachLane<T>)) & ~sign;
  }
  return bits < nan ? bits : nan;
}

template <class T>
int64_t largest(const T* x, int64_t count) {
  using Whole = simd::Whole<Real<T>>;
  const auto end = static_cast<Whole>(count);
  Bits<T> place = places<T>(kEachLane<T>), best = Bits<T>{} - 1, best_place{};
  for (int64_t at = 0; at < count; at += kWidth<T>, place += Whole{kWidth<T>}) {
    const Bits<T> rank = place < end ? ranks<T>(load(x + at)) : best;
    best_place = rank > best ? place : best_place;
    best = rank > best ? rank : best;
  }
  const Bits<T> top = across_lanes<T>(best, [](Bits<T> a, Bits<T> b) { return a > b ? a : b; });
  return across_lanes<T>(best == top ? best_place : place, [](Bits<T> a, Bits<T> b) { return a < b ? a : b; })[0];
}

template <class T>
T dot(const T* x, const T* y, int64_t count) {
  T total{};
  int64_t at = 0;
  if (count >= kWidth<T>) {
    Pack<T> straight{};
    [[maybe_unused]] Pack<T> crossed{};
    for (; at + kWidth<T> <= count; at += kWidth<T>) {
      straight += load(x + at) * load(y + at);
      if constexpr (kIsComplex<T>) crossed += load(x + at) * swapped<1>(load(y + at), kEachLane<T>);
    }
    const auto sum = [](Pack<T> pack) { return across_lanes<T>(pack, [](Pack<T> a, Pack<T> b) { return a + b; })[0]; };
    if constexpr (kIsComplex<T>) {
      total = {-sum(straight * turning_signs<T>(kEachLane<T>)), sum(crossed)};
    } else {
      total = sum(straight);
    }
  }
  for (int64_t left = count % kWidth<T>; left > 0; --left, ++at) total += x[at] * y[at];
  return total;
}

template <class T>
void subtract_multiple(T* y, T factor, const T* x, int64_t count) {
  int64_t at = 0;
  for (; at + kWidth<T> <= count; at += kWidth<T>) {
    Pack<T> sum = load(y + at);
    accumulate(sum, -factor, load(x + at), turning_signs<T>(kEachLane<T>));
    store(y + at, sum);
  }
  for (int64_t left = count % kWidth<T>; left > 0; --left, ++at) y[at] -= factor * x[at];
}

}  // namespace

template <Isa, class T>
Routines<T> routines() {
  return {subtract_product<T>, copy<T>, largest<T>, dot<T>, subtract_multiple<T>};
}

template Routines<float> routines<kIsa, float>();
template Routines<double> routines<kIsa, double>();
template Routines<Complex<float>> routines<kIsa, Complex<float>>();
template Routines<Complex<double>> routines<kIsa, Complex<double>>();

}  // namespace paddlify::kernels::linalg
