// What each library defines. The arguments have been checked, and there is at least one plane.
#pragma once

#include "common/processor.hpp"
#include "pooling/windows.hpp"

namespace paddlify::kernels::pooling {

struct MaxPool {
  Windows windows;
  Tensor input, output, indices;
};

struct MaxPoolBackward {
  Windows windows;
  Tensor output_gradient, indices, input_gradient;
};

// A cell's gradient is its own power p - 1, times the sum over its windows of slope times gradient.
// A window whose sum is zero has slope zero, not the infinite one of the root.
struct LpPool {
  Windows windows;
  double power;
  Tensor input, output, slopes;
};

struct LpPoolBackward {
  Windows windows;
  double power;
  Tensor output_gradient, input, slopes, input_gradient;
};

void compute(const Call& call, const MaxPool& task);
void compute(const Call& call, const MaxPoolBackward& task);
void compute(const Call& call, const LpPool& task);
void compute(const Call& call, const LpPoolBackward& task);

// The CPU's vectorised parts.
template <Isa>
void compute_on(const Call& call, const MaxPool& task);
template <Isa>
void compute_on(const Call& call, const LpPool& task);
template <Isa>
void compute_on(const Call& call, const LpPoolBackward& task);

}  // namespace paddlify::kernels::pooling
