#include "benchmarks/benchmark.hpp"
#include "gamma/paddlify_gamma.h"

namespace paddlify::testing {
namespace {

Array draws(const Backend& backend, unsigned seed, double low, double high) {
  return backend.random(PADDLIFY_FLOAT32, {1024, 512}, seed, low, high);
}

const Benchmark gamma_slope("gamma_slope, 1024 x 512", [](const Backend& backend) {
  return [&backend, x = draws(backend, 0, 0, 12), a = draws(backend, 1, 0.1, 12), slope = draws(backend, 2, 0, 1)] {
    return KERNEL(backend, gamma_slope)(x, a, slope);
  };
});

const Benchmark dirichlet_slope("dirichlet_slope, 1024 x 512", [](const Backend& backend) {
  return [&backend, x = draws(backend, 0, 0, 1), a = draws(backend, 1, 0.1, 12), total = draws(backend, 2, 13, 30),
          slope = draws(backend, 3, 0, 1)] { return KERNEL(backend, dirichlet_slope)(x, a, total, slope); };
});

}  // namespace
}  // namespace paddlify::testing
