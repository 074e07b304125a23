// Reductions of many rows at once, without shared memory: threads fold strided shares of a row, and one joins those.
#pragma once

#include "common/launch.cuh"

namespace paddlify::kernels::device {

template <class Real>
struct Sums {
  PADDLIFY_PORTABLE Sums joined(Sums other) const { return {first + other.first, second + other.second}; }

  Real first = 0, second = 0;
};

// Calls `finish(row, total)` with the `joined` total of `term(row, at)` for `at` in [0, length). `rows_adjoin` says
// that neighbouring rows, and not neighbouring terms, are neighbours in memory.
template <class Total, class Term, class Finish>
void fold_rows(const Call& call, int64_t rows, int64_t length, bool rows_adjoin, Term term, Finish finish) {
  constexpr int64_t kWarp = 32;
  int64_t lanes = rows_adjoin || length < 2 * kWarp ? 1 : kWarp;
  while (4 * lanes * lanes <= length) lanes *= 2;
  const Scratch<Total> scratch(call, rows * lanes);
  Total* shares = scratch.data();
  for_each(call, rows * lanes, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = rows_adjoin ? item % rows : item / lanes, lane = rows_adjoin ? item / rows : item % lanes;
    Total total;
    for (int64_t at = lane; at < length; at += lanes) total = total.joined(term(row, at));
    shares[lane * rows + row] = total;
  });
  for_each(call, rows, [=] PADDLIFY_DEVICE(int64_t row) {
    Total total;
    for (int64_t lane = 0; lane < lanes; ++lane) total = total.joined(shares[lane * rows + row]);
    finish(row, total);
  });
}

}  // namespace paddlify::kernels::device
