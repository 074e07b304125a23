// cuSOLVER takes the product for large matrices. Batches and gradients are done here, with a thread for each column.
#include <algorithm>

#include "linalg/linalg.hpp"
#include "linalg/solver.hpp"
#include "linalg/staging.cuh"

namespace paddlify::kernels::linalg {
namespace {

template <class T>
struct Reflectors {
  Reflection shape;
  T *packed, *tau;

  PADDLIFY_PORTABLE View<T> vectors(int64_t item) const {
    return matrix_of(packed, item, shape.rows, shape.packed_columns);
  }
  PADDLIFY_PORTABLE T weight(int64_t item, int64_t index, bool adjoint) const {
    return conjugate(tau[item * shape.count + index], adjoint);
  }
  PADDLIFY_PORTABLE View<T> as_x(T* batch, int64_t item) const {
    return matrix_of(batch, item, shape.rows, shape.columns, shape.left);
  }
  // Of u, p, Y or Z.
  PADDLIFY_PORTABLE View<T> as_rows(T* batch, int64_t item) const {
    return matrix_of(batch, item, shape.count, shape.columns);
  }
};

// `met` may be null. It receives each v^H x.
template <class T>
void sweep(const Call& call, Reflectors<T> q, bool adjoint, T* source, T* result, T* met) {
  const Reflection shape = q.shape;
  device::for_each(call, shape.batch * shape.columns, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t item = at / shape.columns, column = at % shape.columns;
    const View<T> v = q.vectors(item), from = q.as_x(source, item), x = q.as_x(result, item);
    for (int64_t row = 0; row < shape.rows; ++row) x.set(row, column, from.get(row, column));
    for (int64_t turn = 0; turn < shape.count; ++turn) {
      const int64_t index = adjoint ? turn : shape.count - 1 - turn;
      T u = x.get(index, column);
      for (int64_t row = index + 1; row < shape.rows; ++row) u += conjugate(v.get(row, index)) * x.get(row, column);
      if (met != nullptr) q.as_rows(met, item).set(index, column, u);
      const T y = q.weight(item, index, adjoint) * u;
      x.set(index, column, x.get(index, column) - y);
      for (int64_t row = index + 1; row < shape.rows; ++row) {
        x.set(row, column, x.get(row, column) - v.get(row, index) * y);
      }
    }
  });
}

template <class T>
void reflect_by_solver(const Call& call, paddlify_dtype dtype, const Reflectors<T>& q, T* source, T* result) {
  const Reflection& shape = q.shape;
  const int64_t rows = shape.rows, columns = shape.columns;
  const device::Scratch<T> v(call, rows * shape.count), x(call, rows * columns);
  for (int64_t item = 0; item < shape.batch; ++item) {
    copy_on_device(call, column_major(v.data(), rows), q.vectors(item), rows, shape.count);
    copy_on_device(call, column_major(x.data(), rows), q.as_x(source, item), rows, columns);
    solver::ormqr(call, dtype, static_cast<int>(rows), static_cast<int>(columns), static_cast<int>(shape.count),
                  shape.adjoint, v.data(), q.tau + item * shape.count, x.data());
    copy_on_device(call, q.as_x(result, item), column_major(x.data(), rows), rows, columns);
  }
}

// Row i of `a` times the adjoint of row j of `b`.
template <class T>
PADDLIFY_PORTABLE T row_product(const View<T>& a, int64_t i, const View<T>& b, int64_t j, int64_t columns) {
  T sum{};
  for (int64_t column = 0; column < columns; ++column) sum += a.get(i, column) * conjugate(b.get(j, column));
  return sum;
}

// By the formulas in linalg.hpp. Y and Z are never stored: their weights are applied to the sums.
template <class T>
void differentiate(const Call& call, Reflectors<T> q, T* x, T* g, T* packed_gradient, T* tau_gradient, T* x_gradient) {
  const Reflection shape = q.shape;
  const int64_t count = shape.count, columns = shape.columns, entries = shape.rows * shape.packed_columns;
  const bool adjoint = shape.adjoint;
  const device::Scratch<T> u_memory(call, shape.batch * count * columns), p_memory(call, shape.batch * count * columns);
  const device::Scratch<T> coupling_memory(call, shape.batch * count * count);
  T *u = u_memory.data(), *p = p_memory.data(), *coupling = coupling_memory.data();
  sweep(call, q, adjoint, x, x_gradient, u);
  sweep(call, q, !adjoint, g, x_gradient, p);
  device::for_each(call, shape.batch * count * count, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t item = at / (count * count), i = at / count % count, j = at % count;
    if (adjoint ? i > j : i < j) return;
    const T product = row_product(q.as_rows(u, item), i, q.as_rows(p, item), j, columns);
    const T m = i == j ? T{} : q.weight(item, i, adjoint) * product * q.weight(item, j, adjoint);
    if (i == j) tau_gradient[item * count + i] = -conjugate(product, !adjoint);
    coupling[at] = m;
    coupling[(item * count + j) * count + i] = conjugate(m);
  });
  device::for_each(call, shape.batch * entries, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t item = at / entries, row = at % entries / shape.packed_columns, index = at % shape.packed_columns;
    T sum{};
    if (index < row && index < count) {
      const View<T> v = q.vectors(item), s = matrix_of(coupling, item, count, count);
      for (int64_t j = 0; j <= row && j < count; ++j) sum += (j == row ? one<T>() : v.get(row, j)) * s.get(j, index);
      const T weight = q.weight(item, index, adjoint);
      sum -= conjugate(weight) * row_product(q.as_x(g, item), row, q.as_rows(u, item), index, columns);
      sum -= weight * row_product(q.as_x(x, item), row, q.as_rows(p, item), index, columns);
    }
    packed_gradient[at] = sum;
  });
}

}  // namespace

void ormqr(const Call& call, const Reflection& shape, const ReflectionOperands& inputs, const Tensor& output) {
  with_working_type(output, [&]<class T>(T) {
    if (output.count() == 0) return;
    const Staged packed(call, inputs.reflectors), tau(call, inputs.tau), other(call, inputs.other),
        result(call, output);
    const Reflectors<T> q{shape, packed.read<T>(), tau.read<T>()};
    if (shape.count > 0 && solver::suits(shape.batch, shape.rows, std::max(shape.count, shape.columns))) {
      reflect_by_solver(call, working_dtype(output), q, other.read<T>(), result.data<T>());
    } else {
      sweep<T>(call, q, shape.adjoint, other.read<T>(), result.data<T>(), nullptr);
    }
    result.finish();
  });
}

void ormqr_backward(const Call& call, const Reflection& shape, const ReflectionOperands& inputs,
                    const Tensor& output_gradient, const ReflectionOperands& gradients) {
  with_working_type(output_gradient, [&]<class T>(T) {
    const Staged packed(call, inputs.reflectors), tau(call, inputs.tau), x(call, inputs.other),
        g(call, output_gradient);
    const Staged results[] = {{call, gradients.reflectors}, {call, gradients.tau}, {call, gradients.other}};
    differentiate(call, Reflectors<T>{shape, packed.read<T>(), tau.read<T>()}, x.read<T>(), g.read<T>(),
                  results[0].data<T>(), results[1].data<T>(), results[2].data<T>());
    for (const Staged& result : results) result.finish();
  });
}

}  // namespace paddlify::kernels::linalg
