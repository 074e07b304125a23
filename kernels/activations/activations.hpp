#pragma once

#include "common/processor.hpp"

namespace paddlify::kernels::activations {

struct Cells {
  const float* input;
  const float* gradient;  // Null for the forward pass.
  float* result;
};

template <Isa>
void gelu_of_range(Cells cells, bool by_tanh, int64_t begin, int64_t end);

// Of the `width` cells of a row, only the first `seen` take part. The others get zero.
template <Isa>
void softmax_of_row(Cells row, float scale, int64_t seen, int64_t width);

}  // namespace paddlify::kernels::activations
