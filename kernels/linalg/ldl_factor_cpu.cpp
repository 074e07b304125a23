// The factorisation by panels: a column is brought up to date only when it is needed, and the rest of the matrix once
// a panel, in one product.
#include "linalg/linalg.hpp"
#include "linalg/pivoting.hpp"
#include "linalg/workspace.hpp"

namespace paddlify::kernels::linalg {
namespace {

constexpr int64_t kPanel = 32;
// The columns that one task updates or copies. A whole number of lines for every type.
constexpr int64_t kTaskColumns = 32;

// Each `Padded` here holds columns as its rows.
template <class T>
class Factoriser {
 public:
  Factoriser(const Call& call, int64_t order, bool hermitian)
      : call_(call),
        routines_(routines_for<T>(call)),
        order_(order),
        hermitian_(hermitian),
        matrix_(order, order, Zeros::kInPadding),
        pivot_columns_(std::min(order, kPanel) + 1, order),
        multipliers_(std::min(order, kPanel) + 1, order) {}

  // Returns `info`.
  int32_t factor(T* input, T* factors, int32_t* pivots) {
    read({input, order_, 1});
    info_ = 0;
    for (int64_t row = 0; row < order_;) {
      for (used_ = 0; row < order_ && used_ < kPanel;) {
        const Block block = eliminate(row);
        block.record(pivots);
        used_ += block.last + 1 - row;
        row = block.last + 1;
      }
      if (row < order_) update_from(row);
    }
    write(factors);
    return info_;
  }

 private:
  template <class Body>
  void over_groups(int64_t first, int64_t products, const Body& body) const {
    const int64_t skipped = first / kTaskColumns;
    parallel_for(call_, parts_of(order_, kTaskColumns) - skipped, grain_for_products(products),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t group = skipped + begin; group < skipped + end; ++group) {
                     body(std::max(group * kTaskColumns, first), std::min((group + 1) * kTaskColumns, order_));
                   }
                 });
  }

  void read(View<T> input) const {
    over_groups(0, 8 * kTaskColumns * order_, [&](int64_t begin, int64_t end) {
      routines_.copy(matrix_.view(0, begin).transposed(false), input.from(begin, 0), end - begin, end);
    });
  }

  void write(T* factors) const {
    over_groups(0, 8 * kTaskColumns * order_, [&](int64_t begin, int64_t end) {
      routines_.copy({factors + begin * order_, order_, 1}, matrix_.view(0, begin).transposed(false), end - begin, end);
      for (int64_t row = begin; row < end; ++row) {
        std::fill_n(factors + row * order_ + row + 1, order_ - row - 1, T{});
      }
    });
  }

  // Subtracts the panel's share from `count` columns, the first of which is `column`, from row `top` down.
  void subtract_panel(Rows<T> target, int64_t column, int64_t count, int64_t top) const {
    top -= top % kLine<T>;
    routines_.subtract_product({target.data + top, target.step}, pivot_columns_.view(0, column).transposed(hermitian_),
                               multipliers_.rows(0, top), count, order_ - top, used_);
  }

  void update_from(int64_t first) const {
    over_groups(first, kTaskColumns * used_ * (order_ - first) / 2,
                [&](int64_t begin, int64_t end) { subtract_panel(matrix_.rows(begin), begin, end - begin, begin); });
  }

  // The present values of a column from row `top` down. Those above the diagonal are stored as its row.
  void fetch(T* to, int64_t column, int64_t top) const {
    for (int64_t row = top; row < column; ++row) to[row] = conjugate(matrix_[row][column], hermitian_);
    std::copy(matrix_[column] + column, matrix_[column] + order_, to + column);
    subtract_panel({to, 0}, column, 1, top);
    to[column] = on_diagonal(to[column], hermitian_);
  }

  Block eliminate(int64_t row) {
    T *own = pivot_columns_[used_], *other = pivot_columns_[used_ + 1];
    fetch(own, row, row);
    const bool at_end = row + 1 == order_;
    const int64_t rival = at_end ? row : row + 1 + routines_.largest(own + row + 1, order_ - row - 1);
    const Real<T> diagonal = magnitude(own[row]), column_max = at_end ? 0 : magnitude(own[rival]);
    Block block{row, row, row};
    if (is_singular(diagonal, column_max)) {
      if (info_ == 0) info_ = static_cast<int32_t>(row + 1);
      std::copy(own + row, own + order_, matrix_[row] + row);
      pivot_columns_.clear(used_, 1);
      multipliers_.clear(used_, 1);
      return block;
    }
    if (!dominates(diagonal, column_max)) {
      fetch(other, rival, row);
      // The two columns share this entry, and must not differ in its rounding.
      other[row] = conjugate(own[rival], hermitian_);
      T rival_diagonal{};
      exchange(rival_diagonal, other[rival]);
      const Real<T> row_max = magnitude(other[row + routines_.largest(other + row, order_ - row)]);
      other[rival] = rival_diagonal;
      block = choose_block(row, rival, diagonal, column_max, magnitude(rival_diagonal), row_max);
      if (block.partner != row && !block.is_pair()) std::copy(other + row, other + order_, own + row);
      if (block.partner != block.last) swap_rows(block);
    }
    divide(block);
    return block;
  }

  // The partner's column is in the panel already, so the column that it displaces only has to move into its place.
  void swap_rows(const Block& block) const {
    const int64_t last = block.last, partner = block.partner;
    const T* moved = matrix_[last];
    for (int64_t row = last + 1; row < partner; ++row) matrix_[row][partner] = conjugate(moved[row], hermitian_);
    matrix_[partner][partner] = moved[last];
    std::copy(moved + partner + 1, moved + order_, matrix_[partner] + partner + 1);
    for (int64_t column = 0; column <= used_ + last - block.first; ++column) {
      exchange(pivot_columns_[column][last], pivot_columns_[column][partner]);
      exchange(multipliers_[column][last], multipliers_[column][partner]);
    }
  }

  // Makes the block's columns of L, and stores them with the block.
  void divide(const Block& block) const {
    const int64_t first = block.first, size = block.last + 1 - first, top = first - first % kLine<T>;
    BlockInverse<T> inverse = invert(pivot_columns_.view(used_, first).transposed(false), {0, size - 1, 0}, hermitian_);
    T negated[] = {-inverse.entries[0][0], -inverse.entries[1][0], -inverse.entries[0][1], -inverse.entries[1][1]};
    multipliers_.clear(used_, size);
    routines_.subtract_product(multipliers_.rows(used_, top), {negated, 2, 1}, pivot_columns_.rows(used_, top), size,
                               order_ - top, size);
    for (int64_t part = 0; part < size; ++part) {
      T* column = matrix_[first + part];
      std::copy(multipliers_[used_ + part] + first, multipliers_[used_ + part] + order_, column + first);
      column[first] = pivot_columns_[used_ + part][first];
      column[block.last] = pivot_columns_[used_ + part][block.last];
    }
  }

  const Call& call_;
  Routines<T> routines_;
  int64_t order_;
  bool hermitian_;
  // Finished columns, then columns as they were before this panel.
  Padded<T> matrix_;
  // The panel's columns of L D and of L. Unlike the finished columns, they follow later swaps.
  Padded<T> pivot_columns_, multipliers_;
  int64_t used_ = 0;
  int32_t info_ = 0;
};

}  // namespace

void ldl_factor(const Call& call, const Tensor& input, const Factorisation& result, const Tensor& info) {
  const int64_t order = result.order, area = input.count() / std::max<int64_t>(result.batch, 1);
  with_real_or_complex(input, [&]<class T>(T) {
    if (result.batch == 0) return;
    over_batch(call, result.batch, area * (order / 6 + 256), [&](const Call& inner, int64_t begin, int64_t end) {
      Factoriser<T> factoriser(inner, order, result.hermitian);
      for (int64_t item = begin; item < end; ++item) {
        info.data<int32_t>()[item] =
            factoriser.factor(input.data<T>() + item * area, result.factors.data<T>() + item * area,
                              result.pivots.data<int32_t>() + item * order);
      }
    });
  });
}

}  // namespace paddlify::kernels::linalg
