// Bunch and Kaufman's rule, and the blocks of D that it leads to. NaN takes the branches that it takes in torch.
#pragma once

#include "linalg/scalars.hpp"

namespace paddlify::kernels::linalg {

// (1 + sqrt(17)) / 8: here two single pivots and one double pivot allow the same growth of the entries.
constexpr double kPivotThreshold = 0.6403882032022076;

// The arguments below are magnitudes. The rival is the row with the largest entry below the diagonal, `column_max`.
// `row_max` is the largest entry of that row, its diagonal apart.

template <class R>
PADDLIFY_PORTABLE bool is_singular(R diagonal, R column_max) {
  return std::isnan(diagonal) || (diagonal == 0 && column_max == 0);
}

template <class R>
PADDLIFY_PORTABLE bool dominates(R diagonal, R off_diagonal) {
  return diagonal >= static_cast<R>(kPivotThreshold) * off_diagonal;
}

// A block of D: rows `first` to `last`, of which the last was swapped with `partner`.
struct Block {
  int64_t first, last, partner;

  PADDLIFY_PORTABLE bool is_pair() const { return last > first; }
  PADDLIFY_PORTABLE void record(int32_t* pivots) const {
    pivots[first] = pivots[last] = static_cast<int32_t>(is_pair() ? -(partner + 1) : partner + 1);
  }
};

// For a diagonal that does not dominate its column.
template <class R>
PADDLIFY_PORTABLE Block choose_block(int64_t row, int64_t rival, R diagonal, R column_max, R rival_diagonal,
                                     R row_max) {
  if (diagonal >= static_cast<R>(kPivotThreshold) * column_max * (column_max / row_max)) return {row, row, row};
  return {row, dominates(rival_diagonal, row_max) ? row : row + 1, rival};
}

PADDLIFY_PORTABLE Block block_starting(const int32_t* pivots, int64_t row) {
  const int64_t pivot = pivots[row];
  return pivot > 0 ? Block{row, row, pivot - 1} : Block{row, row + 1, -pivot - 1};
}

PADDLIFY_PORTABLE bool are_valid(const int32_t* pivots, int64_t order) {
  for (int64_t row = 0; row < order;) {
    const Block block = block_starting(pivots, row);
    if (block.partner < block.last || block.partner >= order || pivots[block.last] != pivots[row]) return false;
    row = block.last + 1;
  }
  return true;
}

inline void require_valid_pivots(bool valid) { require(valid, "pivots", "are not those of an LDL factorisation"); }

// The inverse of a block of D. A single pivot uses `entries[0][0]` alone.
template <class T>
struct BlockInverse {
  T entries[2][2];

  PADDLIFY_PORTABLE void apply(T& upper, T& lower) const {
    const T held = upper;
    upper = entries[0][0] * held + entries[0][1] * lower;
    lower = entries[1][0] * held + entries[1][1] * lower;
  }
};

// `d` is the matrix that has the block in its lower triangle.
template <class T>
PADDLIFY_PORTABLE BlockInverse<T> invert(const View<T>& d, const Block& block, bool hermitian) {
  const T top = on_diagonal(d.get(block.first, block.first), hermitian);
  if (!block.is_pair()) return {{{reciprocal(top), T{}}, {T{}, T{}}}};
  // Everything is divided by the corner, which is the largest entry, so that the determinant stays in range.
  const T below = reciprocal(d.get(block.last, block.first)), above = conjugate(below, hermitian);
  const T p = top * above, q = on_diagonal(d.get(block.last, block.last), hermitian) * below;
  const T scale = reciprocal(p * q - one<T>());
  return {{{q * above * scale, -(below * scale)}, {-(above * scale), p * below * scale}}};
}

}  // namespace paddlify::kernels::linalg
