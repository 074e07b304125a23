// What the CPU and the GPU each define. Shapes and dtypes have been checked; the values of pivots have not.
#pragma once

#include "common/call.hpp"

namespace paddlify::kernels::linalg {

struct Factorisation {
  Tensor factors, pivots;
  int64_t batch, order;
  bool hermitian;
};

void ldl_factor(const Call& call, const Tensor& input, const Factorisation& result, const Tensor& info);

struct RightSides {
  Tensor values;
  int64_t batch, columns;
};

void ldl_solve(const Call& call, const Factorisation& system, const RightSides& sides, const Tensor& solutions);

// Every product is Q X or Q^H X for an X of `rows` by `columns`. From the right, X is the adjoint of what is stored.
struct Reflection {
  int64_t batch, rows, columns;
  int64_t count;           // Of reflectors.
  int64_t packed_columns;  // Of the matrix that holds them.
  bool left;
  bool adjoint;  // Q^H, which applies the first reflector first. Q applies it last.
};

struct ReflectionOperands {
  Tensor reflectors, tau, other;
};

void ormqr(const Call& call, const Reflection& shape, const ReflectionOperands& inputs, const Tensor& output);

// Let u[j] be v[j]^H times X as reflector j meets it, and p[j] the same for the gradient G on its way back. With the
// rows Y = tau u and Z = conj(tau) p, and M the entries (i, j) of Y Z^H where i is applied before j, the gradients are
//   V: V (M + M^H) - G Y^H - X Z^H        tau[j]: -p[j] u[j]^H        X: G - V Z
// No reflector is inverted, so singular ones have a gradient too.
void ormqr_backward(const Call& call, const Reflection& shape, const ReflectionOperands& inputs,
                    const Tensor& output_gradient, const ReflectionOperands& gradients);

}  // namespace paddlify::kernels::linalg
