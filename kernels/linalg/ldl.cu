// cuSOLVER takes large symmetric matrices. It has nothing for Hermitian ones or for batches, which are done here.
#include <algorithm>

#include "linalg/linalg.hpp"
#include "linalg/pivoting.hpp"
#include "linalg/solver.hpp"
#include "linalg/staging.cuh"

namespace paddlify::kernels::linalg {
namespace {

// A whole matrix, stored as its lower triangle.
template <class T>
struct Mirrored {
  View<T> lower;
  int64_t order;
  bool hermitian;

  PADDLIFY_PORTABLE T get(int64_t row, int64_t column) const {
    return row >= column ? lower.get(row, column) : conjugate(lower.get(column, row), hermitian);
  }
  PADDLIFY_PORTABLE void set(int64_t row, int64_t column, T value) const {
    if (row >= column) return lower.set(row, column, value);
    lower.set(column, row, conjugate(value, hermitian));
  }

  // The row from `top` down, the diagonal apart, with a column's first NaN or largest magnitude, which goes to `size`.
  PADDLIFY_PORTABLE int64_t largest(int64_t column, int64_t top, Real<T>& size) const {
    int64_t found = column;
    size = 0;
    for (int64_t row = top; row < order && !std::isnan(size); ++row) {
      const Real<T> candidate = magnitude(get(row, column));
      if (row == column || candidate <= size) continue;
      found = row;
      size = candidate;
    }
    return found;
  }

  PADDLIFY_PORTABLE void swap_rows_and_columns(const Block& block) const {
    const int64_t a = block.last, b = block.partner;
    if (a == b) return;
    for (int64_t row = block.first; row < order; ++row) {
      if (row == a || row == b) continue;
      const T held = get(row, a);
      set(row, a, get(row, b));
      set(row, b, held);
    }
    exchange(*lower.from(a, a).data, *lower.from(b, b).data);
    set(b, a, get(a, b));
  }
};

// Chooses and swaps the block at `row`, and divides its columns, whose old values go to `saved`. Returns how many
// columns the rest of the matrix must lose.
template <class T>
PADDLIFY_PORTABLE int32_t eliminate(const Mirrored<T>& a, int64_t row, int32_t* pivots, int32_t& info, T* saved) {
  if (pivots[row] != 0) return 0;
  Real<T> column_max = 0, row_max = 0;
  const int64_t rival = a.largest(row, row, column_max);
  const Real<T> diagonal = magnitude(a.get(row, row));
  Block block{row, row, row};
  if (is_singular(diagonal, column_max)) {
    if (info == 0) info = static_cast<int32_t>(row + 1);
    block.record(pivots);
    return 0;
  }
  if (!dominates(diagonal, column_max)) {
    a.largest(rival, row, row_max);
    block = choose_block(row, rival, diagonal, column_max, magnitude(a.get(rival, rival)), row_max);
  }
  block.record(pivots);
  a.swap_rows_and_columns(block);
  const BlockInverse<T> inverse = invert(a.lower, block, a.hermitian);
  for (int64_t below = block.last + 1; below < a.order; ++below) {
    const T p = saved[2 * below] = a.get(below, row), q = saved[2 * below + 1] = a.get(below, block.last);
    if (block.is_pair()) {
      a.set(below, row, p * inverse.entries[0][0] + q * inverse.entries[1][0]);
      a.set(below, row + 1, p * inverse.entries[0][1] + q * inverse.entries[1][1]);
    } else {
      a.set(below, row, p * inverse.entries[0][0]);
    }
  }
  return block.is_pair() ? 2 : 1;
}

// Two launches a row: a thread for each matrix pivots, then a thread for each entry updates.
template <class T>
void factor_by_rows(const Call& call, const Factorisation& shape, T* input, T* factors, int32_t* info) {
  const int64_t order = shape.order;
  const bool hermitian = shape.hermitian;
  int32_t* pivots = shape.pivots.data<int32_t>();
  const device::Scratch<T> saved_memory(call, 2 * shape.pivots.count());
  const device::Scratch<int32_t> sizes_memory(call, shape.batch);
  T* saved = saved_memory.data();
  int32_t* sizes = sizes_memory.data();
  device::fill_with_zeros(call, pivots, shape.pivots.count() * int64_t{sizeof *pivots});
  device::for_each(call, shape.factors.count(), [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t row = at / order % order, column = at % order;
    factors[at] = column > row ? T{} : on_diagonal(input[at], hermitian && row == column);
  });
  for (int64_t first = 0; first < order; ++first) {
    device::for_each(call, shape.batch, [=] PADDLIFY_DEVICE(int64_t item) {
      const Mirrored<T> a{matrix_of(factors, item, order, order), order, hermitian};
      sizes[item] = eliminate(a, first, pivots + item * order, info[item], saved + 2 * item * order);
    });
    const int64_t rest = order - first - 1;
    device::for_each(call, shape.batch * rest * rest, [=] PADDLIFY_DEVICE(int64_t at) {
      const int64_t item = at / (rest * rest), row = first + 1 + at / rest % rest, column = first + 1 + at % rest;
      if (column > row || column < first + sizes[item]) return;
      T* entries = factors + (item * order + row) * order;
      T value = entries[column];
      for (int32_t part = 0; part < sizes[item]; ++part) {
        value -= entries[first + part] * conjugate(saved[2 * (item * order + column) + part], hermitian);
      }
      entries[column] = on_diagonal(value, hermitian && row == column);
    });
  }
}

template <class T>
void factor_by_solver(const Call& call, const Factorisation& shape, T* input, T* factors, int32_t* info) {
  const int64_t order = shape.order;
  const device::Scratch<T> work(call, order * order);
  for (int64_t item = 0; item < shape.batch; ++item) {
    copy_on_device(call, column_major(work.data(), order), matrix_of(input, item, order, order), order, order, true);
    solver::sytrf(call, working_dtype(shape.factors), static_cast<int>(order), work.data(),
                  shape.pivots.data<int32_t>() + item * order, info + item);
    copy_on_device(call, matrix_of(factors, item, order, order), column_major(work.data(), order), order, order, true);
  }
}

void check_pivots(const Call& call, const Factorisation& system) {
  const int64_t order = system.order;
  const int32_t* pivots = system.pivots.data<int32_t>();
  const device::Scratch<int32_t> memory(call, 1);
  int32_t* faulty = memory.data();
  device::fill_with_zeros(call, faulty, sizeof *faulty);
  device::for_each(call, system.batch, [=] PADDLIFY_DEVICE(int64_t item) {
    if (!are_valid(pivots + item * order, order)) *faulty = 1;
  });
  require_valid_pivots(device::read(call, faulty) == 0);
}

// In place, for the column whose entries are `step` apart.
template <class T>
PADDLIFY_PORTABLE void solve_column(const Mirrored<T>& ld, const int32_t* pivots, T* x, int64_t step) {
  for (int64_t row = 0; row < ld.order;) {
    const Block block = block_starting(pivots, row);
    exchange(x[block.last * step], x[block.partner * step]);
    for (; row <= block.last; ++row) {
      const T known = x[row * step];
      for (int64_t below = block.last + 1; below < ld.order; ++below) x[below * step] -= ld.get(below, row) * known;
    }
    const BlockInverse<T> inverse = invert(ld.lower, block, ld.hermitian);
    if (block.is_pair()) {
      inverse.apply(x[block.first * step], x[block.last * step]);
    } else {
      x[block.first * step] = inverse.entries[0][0] * x[block.first * step];
    }
  }
  for (int64_t row = ld.order - 1; row >= 0;) {
    const Block block = block_starting(pivots, pivots[row] > 0 ? row : row - 1);
    for (; row >= block.first; --row) {
      T sum{};
      for (int64_t below = block.last + 1; below < ld.order; ++below) sum += ld.get(row, below) * x[below * step];
      x[row * step] -= sum;
    }
    exchange(x[block.last * step], x[block.partner * step]);
  }
}

template <class T>
void solve_by_columns(const Call& call, const Factorisation& system, const RightSides& sides, T* factors, T* values,
                      T* solutions) {
  const int64_t order = system.order, columns = sides.columns;
  const bool hermitian = system.hermitian, shared = system.batch == 1;
  const int32_t* pivots = system.pivots.data<int32_t>();
  device::for_each(call, sides.batch * columns, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t item = at / columns, which = shared ? 0 : item, start = item * order * columns + at % columns;
    for (int64_t row = 0; row < order; ++row) solutions[start + row * columns] = values[start + row * columns];
    solve_column(Mirrored<T>{matrix_of(factors, which, order, order), order, hermitian}, pivots + which * order,
                 solutions + start, columns);
  });
}

void widen_pivots(const Call& call, int64_t* to, const int32_t* from, int64_t count) {
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t at) { to[at] = from[at]; });
}

template <class T>
void solve_by_solver(const Call& call, const Factorisation& system, const RightSides& sides, T* factors, T* values,
                     T* solutions) {
  const int64_t order = system.order, columns = sides.columns;
  const device::Scratch<T> ld(call, order * order), x(call, order * columns);
  const device::Scratch<int64_t> pivots(call, order);
  for (int64_t item = 0; item < sides.batch; ++item) {
    const int64_t which = system.batch == 1 ? 0 : item;
    copy_on_device(call, column_major(ld.data(), order), matrix_of(factors, which, order, order), order, order, true);
    widen_pivots(call, pivots.data(), system.pivots.data<int32_t>() + which * order, order);
    copy_on_device(call, column_major(x.data(), order), matrix_of(values, item, order, columns), order, columns);
    solver::sytrs(call, working_dtype(system.factors), static_cast<int>(order), static_cast<int>(columns), ld.data(),
                  pivots.data(), x.data());
    copy_on_device(call, matrix_of(solutions, item, order, columns), column_major(x.data(), order), order, columns);
  }
}

}  // namespace

void ldl_factor(const Call& call, const Tensor& input, const Factorisation& result, const Tensor& info) {
  with_working_type(input, [&]<class T>(T) {
    device::fill_with_zeros(call, info.data<void>(), info.count() * int64_t{sizeof(int32_t)});
    if (input.count() == 0) return;
    const Staged source(call, input), factors(call, result.factors);
    const bool large = !result.hermitian && solver::suits(result.batch, result.order, result.order);
    (large ? factor_by_solver<T> : factor_by_rows<T>)(call, result, source.read<T>(), factors.data<T>(),
                                                      info.data<int32_t>());
    factors.finish();
  });
}

void ldl_solve(const Call& call, const Factorisation& system, const RightSides& sides, const Tensor& solutions) {
  check_pivots(call, system);
  with_working_type(system.factors, [&]<class T>(T) {
    if (solutions.count() == 0) return;
    const Staged factors(call, system.factors), values(call, sides.values), result(call, solutions);
    const bool large =
        !system.hermitian && solver::suits(sides.batch, system.order, std::max(system.order, sides.columns));
    (large ? solve_by_solver<T> : solve_by_columns<T>)(call, system, sides, factors.read<T>(), values.read<T>(),
                                                       result.data<T>());
    result.finish();
  });
}

}  // namespace paddlify::kernels::linalg
