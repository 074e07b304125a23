// What each library implements for paddlify_gamma.h.
#pragma once

#include "common/processor.hpp"

namespace paddlify::kernels::slopes {

struct Draws {
  Tensor sample, concentration, slope;
  // Left out for gamma draws. Each element serves `shares` draws in a row.
  Tensor total;
  int64_t shares;
};

void find_slopes(const Call& call, const Draws& draws);

// The CPU's work on the draws from `begin` to `end`.
template <Isa>
void find_some_slopes(const Draws& draws, int64_t begin, int64_t end);

}  // namespace paddlify::kernels::slopes
