// Gathers, multiplies and scatters in one pass, with a tile of the product held in registers.
#include "common/simd.hpp"
#include "sparse_conv/features.hpp"

namespace paddlify::kernels::sparse_conv {
namespace {

using namespace simd;

constexpr int64_t kWidestTile = kIsa == Isa::kAvx512 ? 4 : 2;
template <int64_t Vectors>
constexpr int64_t kTileRows = Vectors == kWidestTile ? 6 : 8;

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// Adds left times right to the first `rows` rows of `to`, which may repeat. Row r of left is left[r][i * left_step].
template <class T, int64_t Vectors>
[[gnu::always_inline]] inline void add_product(const T* const* left, int64_t left_step, const T* right,
                                               int64_t right_step, int64_t depth, T* const* to, int64_t rows,
                                               int64_t columns) {
  constexpr int64_t kRows = kTileRows<Vectors>;
  Vector<T> sums[kRows * Vectors];
#pragma GCC unroll 32
  for (int64_t at = 0; at < kRows * Vectors; ++at) sums[at] = Vector<T>{};
  for (int64_t step = 0; step < depth; ++step) {
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const Vector<T> factor = splat(left[row][step * left_step]);
#pragma GCC unroll 4
      for (int64_t at = 0; at < Vectors; ++at) {
        sums[row * Vectors + at] += factor * load(right + step * right_step + at * kLanes<T>);
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t row = 0; row < kRows; ++row) {
    if (row >= rows) break;
#pragma GCC unroll 4
    for (int64_t at = 0; at < Vectors; ++at) {
      T* cells = to[row] + at * kLanes<T>;
      // Only a tile of one vector is ever partial.
      const int64_t count = Vectors == 1 ? columns : kLanes<T>;
      store_some(cells, load_some(cells, count) + sums[row * Vectors + at], count);
    }
  }
}

// Calls `body(width in vectors, first column)` for tiles that cover the columns.
template <class T, class Body>
void each_tile(int64_t columns, const Body& body) {
  int64_t at = 0;
  const auto take = [&](auto vectors, int64_t fewest) {
    for (; columns - at >= fewest; at += vectors() * kLanes<T>) body(vectors, at);
  };
  if constexpr (kWidestTile == 4) take(std::integral_constant<int64_t, 4>{}, 4 * kLanes<T>);
  take(std::integral_constant<int64_t, 2>{}, 2 * kLanes<T>);
  take(std::integral_constant<int64_t, 1>{}, 1);
}

template <class T>
void prefetch_row(const T* row, int64_t count) {
  for (int64_t at = 0; at < count; at += 64 / int64_t{sizeof(T)}) __builtin_prefetch(row + at);
}

template <class T, int64_t Vectors>
void convolve_columns(const Block<T>& block, int64_t offset, int64_t column) {
  constexpr int64_t kRows = kTileRows<Vectors>;
  const int64_t read = block.layout.read, written = block.layout.written;
  const int64_t end = block.ends[offset], last = block.ends[block.layout.offsets - 1] - 1;
  const T* weight = block.packed_weight + offset * read * block.padded + column;
  for (int64_t first = offset == 0 ? 0 : block.ends[offset - 1]; first < end; first += kRows) {
    const T* left[kRows];
    T* to[kRows];
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const int64_t at = least(first + row, last);
      left[row] = block.features + block.sources[at] * read;
      to[row] = block.output + block.targets[at] * written + column;
    }
    for (int64_t at = first + kRows; at < least(first + 2 * kRows, last); ++at) {
      prefetch_row(block.features + block.sources[at] * read, read);
    }
    add_product<T, Vectors>(left, 1, weight, block.padded, read, to, end - first, written - column);
  }
}

template <class T, int64_t Vectors>
void sum_columns(const Run<T>& run, int64_t depth, int64_t column) {
  constexpr int64_t kRows = kTileRows<Vectors>;
  const int64_t step = run.padded + run.written;
  for (int64_t first = 0; first < run.written; first += kRows) {
    const T* left[kRows];
    T* to[kRows];
#pragma GCC unroll 8
    for (int64_t row = 0; row < kRows; ++row) {
      const int64_t at = least(first + row, run.written - 1);
      left[row] = run.scratch + run.padded + at;
      to[row] = run.sums + at * run.padded + column;
    }
    add_product<T, Vectors>(left, step, run.scratch + column, step, depth, to, run.written - first, kLanes<T>);
  }
}

template <class T>
void copy_row(const T* from, int64_t count, T* to) {
  for (int64_t at = 0; at < count; at += kLanes<T>) store_some(to + at, load_some(from + at, count - at), count - at);
}

}  // namespace

template <Isa Set, class T>
void Arithmetic<Set, T>::convolve(const Block<T>& block) {
  for (int64_t offset = 0; offset < block.layout.offsets; ++offset) {
    each_tile<T>(block.layout.written,
                 [&](auto vectors, int64_t column) { convolve_columns<T, vectors()>(block, offset, column); });
  }
}

template <Isa Set, class T>
void Arithmetic<Set, T>::sum_outer_products(const Run<T>& run) {
  constexpr int64_t kLookAhead = 8;
  for (int64_t first = 0; first < run.count; first += kPairsAtOnce) {
    const int64_t depth = least(kPairsAtOnce, run.count - first);
    for (int64_t at = first; at < first + depth; ++at) {
      const int64_t ahead = least(at + kLookAhead, run.count - 1);
      prefetch_row(run.features + run.sources[ahead] * run.read, run.read);
      prefetch_row(run.gradient + run.targets[ahead] * run.written, run.written);
      T* both = run.scratch + (at - first) * (run.padded + run.written);
      copy_row(run.features + run.sources[at] * run.read, run.read, both);
      copy_row(run.gradient + run.targets[at] * run.written, run.written, both + run.padded);
    }
    each_tile<T>(run.padded, [&](auto vectors, int64_t column) { sum_columns<T, vectors()>(run, depth, column); });
  }
}

template <Isa Set, class T>
void Arithmetic<Set, T>::pool(const Pool<T>& pool, int64_t begin, int64_t end) {
  constexpr int64_t kLookAhead = 8;
  const Links links = pool.links;
  const int64_t channels = pool.channels;
  for (int64_t row = begin; row < end; ++row) {
    for (int64_t column = 0; column < channels; column += kLanes<T>) {
      const int64_t count = channels - column, own = row * channels + column;
      Vector<T> result = splat(pool.first);
      for (int64_t at = links.starts[row]; at < links.starts[row + 1]; ++at) {
        __builtin_prefetch(pool.read + links.links[least(at + kLookAhead, links.total - 1)].source * channels + column);
        const int64_t other = links.links[at].source * channels + column;
        const Vector<T> value = load_some(pool.read + other, count);
        if (pool.kind == Pooling::kSum) {
          result += value;
        } else if (pool.kind == Pooling::kMax) {
          result = value > result ? value : result;
        } else {
          result += load_some(pool.maxima + other, count) == load_some(pool.features + own, count) ? value : T{};
        }
      }
      store_some(pool.output + own, result, count);
    }
  }
}

template struct Arithmetic<kIsa, float>;
template struct Arithmetic<kIsa, double>;

}  // namespace paddlify::kernels::sparse_conv
