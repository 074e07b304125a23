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

// Products for `rows` rows, `Height` at a time, with their sums in registers.
template <int Height, int Packs, class T>
PADDLIFY_INLINE void subtract_tiles(Rows<T> c, const View<T>& a, Rows<T> b, int64_t& row, int64_t rows, int64_t depth) {
  const Pack<T> signs = a.conjugated ? -turning_signs<T>(kEachLane<T>) : turning_signs<T>(kEachLane<T>);
  const int64_t row_step = a.row_step, column_step = a.column_step;
  for (; row + Height <= rows; row += Height) {
    Pack<T> sums[Height * Packs];
    T* const corner = c.data + row * c.step;
#pragma GCC unroll 16
    for (int at = 0; at < Height * Packs; ++at) {
      sums[at] = Pack<T>{};
      if constexpr (Height > 1) __builtin_prefetch(corner + at / Packs * c.step + at % Packs * kWidth<T>, 1);
    }
    const T* factors = a.data + row * row_step;
    for (int64_t step = 0; step < depth; ++step) {
#pragma GCC unroll 16
      for (int at = 0; at < Height * Packs; ++at) {
        accumulate(sums[at], factors[at / Packs * row_step + step * column_step],
                   load(b.data + step * b.step + at % Packs * kWidth<T>), signs);
      }
    }
#pragma GCC unroll 16
    for (int at = 0; at < Height * Packs; ++at) {
      T* const target = corner + at / Packs * c.step + at % Packs * kWidth<T>;
      store(target, load(target) - sums[at]);
    }
  }
}

// Sixteen sums fit the 32 registers of AVX-512, and twelve the 16 of the others. Complex products need more to spare.
template <class T>
constexpr int kWidestTile = kIsComplex<T> ? 2 : kIsa == Isa::kAvx512 ? 4 : 3;

template <int Packs, class T>
[[gnu::noinline]] void subtract_band(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t depth) {
  constexpr bool kTall = !kIsComplex<T> && Packs <= kWidestTile<T> / 2;
  int64_t row = 0;
  subtract_tiles<kTall ? 8 : 4, Packs>(c, a, b, row, rows, depth);
  subtract_tiles<1, Packs>(c, a, b, row, rows, depth);
}

template <class T>
void subtract_product(Rows<T> c, const View<T>& a, Rows<T> b, int64_t rows, int64_t columns, int64_t depth) {
  // So many rows of a band of `b` stay in the first cache.
  constexpr int64_t kDepth = 64;
  const int64_t packs = (columns + kWidth<T> - 1) / kWidth<T>;
  for (int64_t start = 0; start < depth; start += kDepth) {
    const View<T> part = a.from(0, start);
    for (int64_t pack = 0; pack < packs;) {
      const int64_t taken = packs - pack >= kWidestTile<T> ? kWidestTile<T> : packs - pack >= 2 ? 2 : 1;
      const auto band = taken == 1 ? subtract_band<1, T> : taken == 2 ? subtract_band<2, T> : subtract_band<kWidestTile<T>, T>;
      band({c.data + pack * kWidth<T>, c.step}, part, {b.data + start * b.step + pack * kWidth<T>, b.step}, rows,
           depth - start < kDepth ? depth - start : kDepth);
      pack += taken;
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
  return {subtract_product<T>, largest<T>, dot<T>, subtract_multiple<T>};
}

template Routines<float> routines<kIsa, float>();
template Routines<double> routines<kIsa, double>();
template Routines<Complex<float>> routines<kIsa, Complex<float>>();
template Routines<Complex<double>> routines<kIsa, Complex<double>>();

}  // namespace paddlify::kernels::linalg
