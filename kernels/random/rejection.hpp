// Samplers whose number of draws depends on the values drawn. Each consumes the stream as torch does.
#pragma once

#include "random/engine.hpp"

namespace paddlify::random {

// Gamma(shape, 1). `Real` is the precision of the shape: torch rounds the derived constants to it.
template <typename Real>
double draw_gamma(Engine& engine, Real shape);

double draw_poisson(Engine& engine, double rate);

double draw_binomial(Engine& engine, double trials, double probability);

}  // namespace paddlify::random
