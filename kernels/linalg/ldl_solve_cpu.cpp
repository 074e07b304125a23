#include <utility>
#include <vector>

#include "linalg/linalg.hpp"
#include "linalg/pivoting.hpp"
#include "linalg/workspace.hpp"

namespace paddlify::kernels::linalg {
namespace {

// The swaps of one factorisation, and the inverses of its blocks.
template <class T>
class Blocks {
 public:
  struct Step : Block {
    BlockInverse<T> inverse;
    // For rows `first`, `last` and `partner`: the column of the last block that used the row.
    int64_t since[3];
  };

  explicit Blocks(int64_t order) : steps_(static_cast<std::size_t>(order)), used_at_(steps_.size()) {}

  void read(const View<T>& factors, const int32_t* pivots, bool hermitian) {
    std::fill(used_at_.begin(), used_at_.end(), 0);
    count_ = 0;
    for (int64_t row = 0; row < std::ssize(steps_);) {
      const Block block = block_starting(pivots, row);
      const auto use = [&](int64_t used) { return std::exchange(used_at_.data()[used], row); };
      steps_[count_++] = {block, invert(factors, block, hermitian), {use(row), use(block.last), use(block.partner)}};
      row = block.last + 1;
    }
  }

  std::span<const Step> steps() const { return {steps_.data(), count_}; }

  void divide(Rows<T> x, int64_t columns) const {
    for (const Step& step : steps()) {
      T *upper = x.data + step.first * x.step, *lower = upper + (step.last - step.first) * x.step;
      const BlockInverse<T> inverse = step.inverse;
      if (step.is_pair()) {
        for (int64_t column = 0; column < columns; ++column) inverse.apply(upper[column], lower[column]);
      } else {
        for (int64_t column = 0; column < columns; ++column) upper[column] = inverse.entries[0][0] * upper[column];
      }
    }
  }

 private:
  std::vector<Step> steps_;
  std::vector<int64_t> used_at_;
  std::size_t count_ = 0;
};

// For very few right sides. It runs along the rows of the factors where they lie: a row of x catches up with the
// columns before it only when a block is about to use it.
template <class T>
class ColumnSolver {
 public:
  ColumnSolver(const Call& call, int64_t order, bool hermitian)
      : routines_(routines_for<T>(call)), order_(order), hermitian_(hermitian), x_(1, order) {}

  void prepare(const View<T>& factors, const Blocks<T>&) { factors_ = factors.data; }

  void solve(const Blocks<T>& blocks, const View<T>& sides, const View<T>& solutions, int64_t columns) const {
    T* x = x_[0];
    const auto steps = blocks.steps();
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < order_; ++row) x[row] = sides.get(row, column);
      for (const auto& step : steps) {
        over_stretches(step, [&](int64_t row, const T* entries, int64_t since, int64_t count) {
          x[row] -= routines_.dot(entries, x + since, count);
        });
        exchange(x[step.last], x[step.partner]);
      }
      blocks.divide({x, 1}, 1);
      // Conjugating x before and after spares conjugating L.
      for (int64_t row = 0; row < order_; ++row) x[row] = conjugate(x[row], hermitian_);
      for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        exchange(x[step->last], x[step->partner]);
        over_stretches(*step, [&](int64_t row, const T* entries, int64_t since, int64_t count) {
          routines_.subtract_multiple(x + since, x[row], entries, count);
        });
      }
      for (int64_t row = 0; row < order_; ++row) solutions.set(row, column, conjugate(x[row], hermitian_));
    }
  }

 private:
  template <class Body>
  void over_stretches(const typename Blocks<T>::Step& step, const Body& body) const {
    const int64_t rows[] = {step.first, step.last, step.partner};
    for (int at = 0; at < 3; ++at) {
      const int64_t since = step.since[at];
      if (since < step.first) body(rows[at], factors_ + rows[at] * order_ + since, since, step.first - since);
    }
  }

  Routines<T> routines_;
  int64_t order_;
  bool hermitian_;
  Padded<T> x_;
  const T* factors_ = nullptr;
};

// For more right sides. With every swap applied to a copy of L, the two triangular systems are mostly products.
template <class T>
class StripSolver {
 public:
  StripSolver(const Call& call, int64_t order, bool hermitian)
      : call_(call),
        routines_(routines_for<T>(call)),
        order_(order),
        hermitian_(hermitian),
        lower_(order, order, Zeros::kInPadding),
        sources_(static_cast<std::size_t>(order)) {}

  void prepare(const View<T>& factors, const Blocks<T>& blocks) {
    int64_t* sources = sources_.data();
    for (int64_t row = 0; row < order_; ++row) {
      std::copy_n(factors.from(row, 0).data, row, lower_[row]);
      sources[row] = row;
    }
    for (const Block& block : blocks.steps()) {
      if (block.is_pair()) lower_[block.last][block.first] = T{};
      if (block.partner == block.last) continue;
      std::swap_ranges(lower_[block.last], lower_[block.last] + block.first, lower_[block.partner]);
      exchange(sources[block.last], sources[block.partner]);
    }
  }

  void solve(const Blocks<T>& blocks, const View<T>& sides, const View<T>& solutions, int64_t columns) const {
    const int64_t width = strip_width<T>(call_, columns), *sources = sources_.data();
    parallel_for(call_, parts_of(columns, width), grain_for_products(order_ * order_ * width),
                 [&](int64_t begin, int64_t end) {
                   const Padded<T> x(order_, width);
                   for (int64_t left = begin * width; left < end * width; left += width) {
                     const int64_t taken = std::min(width, columns - left);
                     for (int64_t row = 0; row < order_; ++row)
                       std::copy_n(sides.from(sources[row], left).data, taken, x[row]);
                     substitute_forward(x, taken);
                     blocks.divide(x.rows(), taken);
                     substitute_backward(x, taken);
                     for (int64_t row = 0; row < order_; ++row)
                       std::copy_n(x[row], taken, solutions.from(sources[row], left).data);
                   }
                 });
  }

 private:
  static constexpr int64_t kBand = 16;

  void substitute_forward(const Padded<T>& x, int64_t columns) const {
    for (int64_t top = 0; top < order_; top += kBand) {
      const int64_t bottom = std::min(top + kBand, order_);
      routines_.subtract_product(x.rows(top), lower_.view(top), x.rows(), bottom - top, columns, top);
      for (int64_t row = top + 1; row < bottom; ++row) {
        routines_.subtract_product(x.rows(row), lower_.view(row, top), x.rows(top), 1, columns, row - top);
      }
    }
  }

  void substitute_backward(const Padded<T>& x, int64_t columns) const {
    const auto subtract_below = [&](int64_t top, int64_t bottom, int64_t end) {
      if (bottom == end) return;
      routines_.subtract_product(x.rows(top), lower_.view(bottom, top).transposed(hermitian_), x.rows(bottom),
                                 bottom - top, columns, end - bottom);
    };
    for (int64_t top = (order_ - 1) / kBand * kBand; top >= 0; top -= kBand) {
      const int64_t bottom = std::min(top + kBand, order_);
      subtract_below(top, bottom, order_);
      for (int64_t row = bottom - 2; row >= top; --row) subtract_below(row, row + 1, bottom);
    }
  }

  const Call& call_;
  Routines<T> routines_;
  int64_t order_;
  bool hermitian_;
  Padded<T> lower_;
  // The row of the right sides that each row stands for.
  std::vector<int64_t> sources_;
};

template <class T, class Solver>
void solve_batch(const Call& call, const Factorisation& system, const RightSides& sides, const Tensor& solutions) {
  const int64_t order = system.order, columns = sides.columns;
  over_batch(call, sides.batch, order * order * (columns + 32), [&](const Call& inner, int64_t begin, int64_t end) {
    Blocks<T> blocks(order);
    Solver solver(inner, order, system.hermitian);
    for (int64_t item = begin; item < end; ++item) {
      if (item == begin || system.batch > 1) {
        const int64_t which = system.batch > 1 ? item : 0;
        const View<T> factors = matrix_of(system.factors.data<T>(), which, order, order);
        blocks.read(factors, system.pivots.data<int32_t>() + which * order, system.hermitian);
        solver.prepare(factors, blocks);
      }
      solver.solve(blocks, matrix_of(sides.values.data<T>(), item, order, columns),
                   matrix_of(solutions.data<T>(), item, order, columns), columns);
    }
  });
}

}  // namespace

void ldl_solve(const Call& call, const Factorisation& system, const RightSides& sides, const Tensor& solutions) {
  for (int64_t at = 0; at < system.pivots.count(); at += system.order) {
    require_valid_pivots(are_valid(system.pivots.data<int32_t>() + at, system.order));
  }
  with_real_or_complex(system.factors, [&]<class T>(T) {
    if (solutions.count() == 0) return;
    if (sides.columns <= 2) return solve_batch<T, ColumnSolver<T>>(call, system, sides, solutions);
    solve_batch<T, StripSolver<T>>(call, system, sides, solutions);
  });
}

}  // namespace paddlify::kernels::linalg
