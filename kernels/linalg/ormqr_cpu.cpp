// Reflectors are applied a group at a time. The products of a group's vectors with each other tell what each reflector
// would have met after the ones before it, so the matrix itself is read and written once a group.
#include "linalg/linalg.hpp"
#include "linalg/workspace.hpp"

namespace paddlify::kernels::linalg {
namespace {

constexpr int64_t kGroup = 16;

// Some columns of X, and what the reflectors took from them.
template <class T>
struct Strip {
  Strip(const Reflection& shape, int64_t width)
      : x(shape.rows, width), minus_u(shape.count, width), y(shape.count, width) {}

  Padded<T> x, minus_u, y;
};

template <class T>
class Reflectors {
 public:
  Reflectors(const Call& call, const Reflection& shape)
      : routines(routines_for<T>(call)),
        call_(call),
        shape_(shape),
        groups_(parts_of(shape.count, kGroup)),
        vectors_(groups_ * shape.rows, kGroup),
        minus_gram_(shape.count, kGroup) {}

  void read(const ReflectionOperands& inputs, int64_t item) {
    const View<T> packed = matrix_of(inputs.reflectors.data<T>(), item, shape_.rows, shape_.packed_columns);
    tau_ = inputs.tau.data<T>() + item * shape_.count;
    parallel_for(call_, groups_, grain_for_products(shape_.rows * kGroup * kGroup), [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) read_group(packed, group * kGroup);
    });
  }

  // Rows of the group of vectors that starts with `first`, from a `row` no higher than that.
  View<T> vectors(int64_t first, int64_t row) const { return vectors_.view(first / kGroup * shape_.rows + row); }
  int64_t size_of_group(int64_t first) const { return std::min(kGroup, shape_.count - first); }

  void apply(const Strip<T>& strip, const View<T>& source, int64_t columns, bool adjoint) const {
    routines.copy(strip.x.view(), source, shape_.rows, columns);
    strip.minus_u.clear(0, shape_.count);
    strip.y.clear(0, shape_.count);
    for (int64_t turn = 0; turn < groups_; ++turn) {
      const int64_t first = (adjoint ? turn : groups_ - 1 - turn) * kGroup, size = size_of_group(first);
      const int64_t height = shape_.rows - first;
      const View<T> v = vectors(first, first);
      routines.subtract_product(strip.minus_u.rows(first), v.transposed(true), strip.x.rows(first), size, columns,
                                height);
      for (int64_t done = 0; done < size; ++done) {
        const int64_t index = first + (adjoint ? done : size - 1 - done), earlier = adjoint ? first : index + 1;
        routines.subtract_product(strip.minus_u.rows(index), minus_gram_.view(index, earlier - first),
                                  strip.y.rows(earlier), 1, columns, done);
        routines.subtract_product(strip.y.rows(index), {tau_ + index, 0, 0, adjoint}, strip.minus_u.rows(index), 1,
                                  columns, 1);
      }
      routines.subtract_product(strip.x.rows(first), v, strip.y.rows(first), height, columns, size);
    }
  }

  // Calls `body(strip, left, columns)` for strips that cover X.
  template <class Body>
  void over_strips(Strip<T>& own, const Body& body) const {
    const int64_t width = strip_width<T>(call_, shape_.columns), strips = parts_of(shape_.columns, width);
    parallel_for(call_, strips, grain_for_products(2 * shape_.rows * shape_.count * width),
                 [&](int64_t begin, int64_t end) {
                   const auto cover = [&](const Strip<T>& strip) {
                     for (int64_t left = begin * width; left < end * width; left += width) {
                       body(strip, left, std::min(width, shape_.columns - left));
                     }
                   };
                   // The first range reuses the caller's memory, which spares a batch of small matrices any allocation.
                   if (begin == 0) return cover(own);
                   cover(Strip<T>(shape_, width));
                 });
  }

  const Routines<T> routines;

 private:
  void read_group(const View<T>& packed, int64_t first) const {
    const int64_t size = size_of_group(first), height = shape_.rows - first;
    const View<T> v = vectors(first, first);
    routines.copy(v, packed.from(first, first), height, size);
    for (int64_t row = 0; row < size; ++row) {
      std::fill_n(v.from(row, row).data, size - row, T{});
      v.set(row, row, one<T>());
    }
    minus_gram_.clear(first, size);
    routines.subtract_product(minus_gram_.rows(first), v.transposed(true), {v.data, v.row_step}, size, size, height);
  }

  const Call& call_;
  const Reflection& shape_;
  int64_t groups_;
  Padded<T> vectors_, minus_gram_;
  T* tau_ = nullptr;
};

template <class T>
View<T> as_x(const Tensor& tensor, const Reflection& shape, int64_t item) {
  return matrix_of(tensor.data<T>(), item, shape.rows, shape.columns, shape.left);
}

// The gradients, by the formulas in linalg.hpp.
template <class T>
class Differentiator {
 public:
  Differentiator(const Call& call, const Reflection& shape)
      : call_(call),
        shape_(shape),
        reflectors_(call, shape),
        strip_(shape, strip_width<T>(call, shape.columns)),
        y_adjoint_(shape.columns, shape.count),
        z_adjoint_(shape.columns, shape.count),
        tau_terms_(shape.columns, shape.count),
        minus_coupling_(shape.count, shape.count) {}

  void run(const ReflectionOperands& inputs, const Tensor& output_gradient, const ReflectionOperands& gradients,
           int64_t item) {
    const View<T> x = as_x<T>(inputs.other, shape_, item), g = as_x<T>(output_gradient, shape_, item);
    reflectors_.read(inputs, item);
    sweep(x, g, as_x<T>(gradients.other, shape_, item));
    sum_tau_terms(gradients.tau.data<T>() + item * shape_.count);
    couple();
    write_vector_gradients(x, g, matrix_of(gradients.reflectors.data<T>(), item, shape_.rows, shape_.packed_columns));
  }

 private:
  void sweep(const View<T>& x, const View<T>& g, const View<T>& x_gradient) {
    const auto copy = reflectors_.routines.copy;
    reflectors_.over_strips(strip_, [&](const Strip<T>& strip, int64_t left, int64_t columns) {
      reflectors_.apply(strip, x.from(0, left), columns, shape_.adjoint);
      copy(y_adjoint_.view(left).transposed(true), strip.y.view(), shape_.count, columns);
      copy(tau_terms_.view(left).transposed(true), strip.minus_u.view(), shape_.count, columns);
      reflectors_.apply(strip, g.from(0, left), columns, !shape_.adjoint);
      copy(z_adjoint_.view(left).transposed(true), strip.y.view(), shape_.count, columns);
      copy(x_gradient.from(0, left), strip.x.view(), shape_.rows, columns);
      for (int64_t column = 0; column < columns; ++column) {
        T* terms = tau_terms_[left + column];
        for (int64_t index = 0; index < shape_.count; ++index)
          terms[index] = terms[index] * strip.minus_u[index][column];
      }
    });
  }

  void sum_tau_terms(T* gradient) const {
    std::fill_n(gradient, shape_.count, T{});
    for (int64_t column = 0; column < shape_.columns; ++column) {
      const T* terms = tau_terms_[column];
      for (int64_t index = 0; index < shape_.count; ++index) gradient[index] -= conjugate(terms[index], shape_.adjoint);
    }
  }

  // Makes -(M + M^H).
  void couple() const {
    const int64_t count = shape_.count;
    minus_coupling_.clear(0, count);
    reflectors_.routines.subtract_product(minus_coupling_.rows(), y_adjoint_.view().transposed(true), z_adjoint_.rows(),
                                          count, count, shape_.columns);
    const View<T> in_order = shape_.adjoint ? minus_coupling_.view() : minus_coupling_.view().transposed(false);
    for (int64_t row = 0; row < count; ++row) {
      in_order.set(row, row, T{});
      for (int64_t column = 0; column < row; ++column) in_order.set(row, column, conjugate(in_order.get(column, row)));
    }
  }

  void write_vector_gradients(const View<T>& x, const View<T>& g, const View<T>& gradient) const {
    const int64_t products = kGroup * shape_.count * (2 * shape_.columns + shape_.count);
    const auto subtract_product = reflectors_.routines.subtract_product;
    parallel_for(call_, parts_of(shape_.rows, kGroup), grain_for_products(products), [&](int64_t begin, int64_t end) {
      const Padded<T> band(kGroup, shape_.count);
      for (int64_t top = begin * kGroup; top < end * kGroup; top += kGroup) {
        const int64_t rows = std::min(kGroup, shape_.rows - top), columns = std::min(top + rows, shape_.count);
        band.clear(0, rows);
        subtract_product(band.rows(), g.from(top, 0), y_adjoint_.rows(), rows, columns, shape_.columns);
        subtract_product(band.rows(), x.from(top, 0), z_adjoint_.rows(), rows, columns, shape_.columns);
        for (int64_t first = 0; first < columns; first += kGroup) {
          subtract_product(band.rows(), reflectors_.vectors(first, top), minus_coupling_.rows(first), rows, columns,
                           reflectors_.size_of_group(first));
        }
        for (int64_t row = 0; row < rows; ++row) {
          const int64_t used = std::min(top + row, shape_.count);
          std::fill_n(std::copy_n(band[row], used, gradient.from(top + row, 0).data), shape_.packed_columns - used,
                      T{});
        }
      }
    });
  }

  const Call& call_;
  const Reflection& shape_;
  Reflectors<T> reflectors_;
  Strip<T> strip_;
  Padded<T> y_adjoint_, z_adjoint_, tau_terms_, minus_coupling_;
};

int64_t products_of(const Reflection& shape) { return 2 * shape.rows * (shape.count + 8) * (shape.columns + kGroup); }

}  // namespace

void ormqr(const Call& call, const Reflection& shape, const ReflectionOperands& inputs, const Tensor& output) {
  with_real_or_complex(inputs.reflectors, [&]<class T>(T) {
    if (output.count() == 0) return;
    over_batch(call, shape.batch, products_of(shape), [&](const Call& inner, int64_t begin, int64_t end) {
      Reflectors<T> reflectors(inner, shape);
      Strip<T> own(shape, strip_width<T>(inner, shape.columns));
      for (int64_t item = begin; item < end; ++item) {
        reflectors.read(inputs, item);
        reflectors.over_strips(own, [&](const Strip<T>& strip, int64_t left, int64_t columns) {
          reflectors.apply(strip, as_x<T>(inputs.other, shape, item).from(0, left), columns, shape.adjoint);
          reflectors.routines.copy(as_x<T>(output, shape, item).from(0, left), strip.x.view(), shape.rows, columns);
        });
      }
    });
  });
}

void ormqr_backward(const Call& call, const Reflection& shape, const ReflectionOperands& inputs,
                    const Tensor& output_gradient, const ReflectionOperands& gradients) {
  with_real_or_complex(inputs.reflectors, [&]<class T>(T) {
    if (output_gradient.count() == 0) {
      for (const Tensor& unused : {gradients.reflectors, gradients.tau})
        std::fill_n(unused.data<T>(), unused.count(), T{});
      return;
    }
    over_batch(call, shape.batch, 4 * products_of(shape), [&](const Call& inner, int64_t begin, int64_t end) {
      Differentiator<T> differentiator(inner, shape);
      for (int64_t item = begin; item < end; ++item) differentiator.run(inputs, output_gradient, gradients, item);
    });
  });
}

}  // namespace paddlify::kernels::linalg
