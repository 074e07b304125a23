#include "linalg/paddlify_linalg.h"

#include <algorithm>

#include "linalg/linalg.hpp"

namespace {

using namespace paddlify::kernels;
using namespace paddlify::kernels::linalg;

Tensor matrices(const Call& call, const paddlify_tensor* described, const char* name) {
  const Tensor tensor = call.tensor(described, name);
  require(tensor.rank() >= 2, name, "needs at least two axes");
  return tensor;
}

int64_t rows_of(const Tensor& tensor) { return tensor.size(tensor.rank() - 2); }
int64_t columns_of(const Tensor& tensor) { return tensor.size(tensor.rank() - 1); }

std::span<const int64_t> without_last(const Tensor& tensor, std::size_t axes) {
  return tensor.sizes().first(tensor.sizes().size() - axes);
}

int64_t batch_of(const Tensor& tensor) {
  int64_t batch = 1;
  for (const int64_t size : without_last(tensor, 2)) batch *= size;
  return batch;
}

bool same(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

Factorisation factorisation(const Call& call, const Tensor& factors, const paddlify_tensor* pivots, int64_t hermitian) {
  require(rows_of(factors) == columns_of(factors), factors.name(), "must be square");
  const bool complex = factors.dtype() == PADDLIFY_COMPLEX64 || factors.dtype() == PADDLIFY_COMPLEX128;
  return {factors, call.tensor(pivots, "pivots").require_dtype(PADDLIFY_INT32).require_sizes(without_last(factors, 1)),
          batch_of(factors), rows_of(factors), complex && hermitian != 0};
}

ReflectionOperands operands(const Call& call, const paddlify_tensor* reflectors, const paddlify_tensor* tau,
                            const paddlify_tensor* other) {
  const Tensor packed = matrices(call, reflectors, "reflectors");
  return {packed, call.tensor(tau, "tau").require_dtype(packed.dtype()).require_rank(packed.rank() - 1),
          matrices(call, other, "other").require_dtype(packed.dtype())};
}

Reflection reflection(const ReflectionOperands& inputs, bool left, bool transpose) {
  const auto& [reflectors, tau, other] = inputs;
  const int64_t rows = rows_of(reflectors), count = columns_of(tau);
  require(same(without_last(tau, 1), without_last(reflectors, 2)), "tau", "has other batch axes than the reflectors");
  require(same(without_last(other, 2), without_last(reflectors, 2)), "other",
          "has other batch axes than the reflectors");
  require(count <= std::min(rows, columns_of(reflectors)), "tau", "has more entries than there are reflectors");
  require((left ? rows_of(other) : columns_of(other)) == rows, "other", "does not fit the length of the reflectors");
  return {batch_of(other),  rows, left ? columns_of(other) : rows_of(other), count, columns_of(reflectors), left,
          left == transpose};
}

}  // namespace

const char* paddlify_ldl_factor(const paddlify_context* context, const paddlify_tensor* input, int64_t hermitian,
                                const paddlify_tensor* factors, const paddlify_tensor* pivots,
                                const paddlify_tensor* info) {
  return run(context, [&](const Call& call) {
    const Tensor source = matrices(call, input, "input");
    require(rows_of(source) == columns_of(source), "input", "must be square");
    ldl_factor(call, source,
               factorisation(call, call.tensor(factors, "factors").require_like(source), pivots, hermitian),
               call.tensor(info, "info").require_dtype(PADDLIFY_INT32).require_sizes(without_last(source, 2)));
  });
}

const char* paddlify_ldl_solve(const paddlify_context* context, const paddlify_tensor* factors,
                               const paddlify_tensor* pivots, const paddlify_tensor* right_sides, int64_t hermitian,
                               const paddlify_tensor* solutions) {
  return run(context, [&](const Call& call) {
    const Factorisation system = factorisation(call, matrices(call, factors, "factors"), pivots, hermitian);
    const Tensor sides = matrices(call, right_sides, "right_sides").require_dtype(system.factors.dtype());
    require(rows_of(sides) == system.order, "right_sides", "must have as many rows as the factors");
    require(system.batch == 1 || same(without_last(sides, 2), without_last(system.factors, 2)), "right_sides",
            "has other batch axes than the factors");
    ldl_solve(call, system, {sides, batch_of(sides), columns_of(sides)},
              call.tensor(solutions, "solutions").require_like(sides));
  });
}

const char* paddlify_ormqr(const paddlify_context* context, const paddlify_tensor* reflectors,
                           const paddlify_tensor* tau, const paddlify_tensor* other, int64_t left, int64_t transpose,
                           const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const ReflectionOperands inputs = operands(call, reflectors, tau, other);
    const Reflection shape = reflection(inputs, left != 0, transpose != 0);
    ormqr(call, shape, inputs, call.tensor(output, "output").require_like(inputs.other));
  });
}

const char* paddlify_ormqr_backward(const paddlify_context* context, const paddlify_tensor* output_gradient,
                                    const paddlify_tensor* reflectors, const paddlify_tensor* tau,
                                    const paddlify_tensor* other, int64_t left, int64_t transpose,
                                    const paddlify_tensor* reflectors_gradient, const paddlify_tensor* tau_gradient,
                                    const paddlify_tensor* other_gradient) {
  return run(context, [&](const Call& call) {
    const ReflectionOperands inputs = operands(call, reflectors, tau, other);
    const Reflection shape = reflection(inputs, left != 0, transpose != 0);
    ormqr_backward(call, shape, inputs, call.tensor(output_gradient, "output_gradient").require_like(inputs.other),
                   {call.tensor(reflectors_gradient, "reflectors_gradient").require_like(inputs.reflectors),
                    call.tensor(tau_gradient, "tau_gradient").require_like(inputs.tau),
                    call.tensor(other_gradient, "other_gradient").require_like(inputs.other)});
  });
}
