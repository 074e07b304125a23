#include "benchmarks/benchmark.hpp"
#include "linalg/paddlify_linalg.h"

namespace paddlify::testing {
namespace {

constexpr paddlify_dtype kReal = PADDLIFY_FLOAT32;

Preparation ldl(int64_t batch, int64_t order, bool solving) {
  return [=](const Backend& backend) -> std::function<std::string()> {
    const Array input = backend.random(kReal, {batch, order, order}, 1), factors = backend.empty(kReal, input.sizes());
    const Array pivots = backend.empty(PADDLIFY_INT32, {batch, order}), info = backend.empty(PADDLIFY_INT32, {batch});
    auto factor = [=, &backend] { return KERNEL(backend, ldl_factor)(input, 0, factors, pivots, info); };
    if (!solving) return factor;
    factor();
    const Array sides = backend.random(kReal, {batch, order, 16}, 2), solutions = backend.empty(kReal, sides.sizes());
    return [=, &backend] { return KERNEL(backend, ldl_solve)(factors, pivots, sides, 0, solutions); };
  };
}

Preparation ormqr(int64_t batch, int64_t order, bool backward) {
  return [=](const Backend& backend) -> std::function<std::string()> {
    const Sizes sizes{batch, order, order};
    const Array reflectors = backend.random(kReal, sizes, 1, -0.1, 0.1), other = backend.random(kReal, sizes, 2);
    const Array tau = backend.random(kReal, {batch, order}, 3, 0, 1), output = backend.empty(kReal, sizes);
    if (!backward) return [=, &backend] { return KERNEL(backend, ormqr)(reflectors, tau, other, 1, 0, output); };
    const Array for_reflectors = backend.empty(kReal, sizes), for_tau = backend.empty(kReal, tau.sizes());
    return [=, &backend] {
      return KERNEL(backend, ormqr_backward)(other, reflectors, tau, other, 1, 0, for_reflectors, for_tau, output);
    };
  };
}

const Benchmark kBenchmarks[] = {
    {"ldl_factor, 4096 of 12 by 12", ldl(4096, 12, false)},
    {"ldl_factor, 1024 by 1024", ldl(1, 1024, false)},
    {"ldl_solve, 4096 of 12 by 12, 16 right sides", ldl(4096, 12, true)},
    {"ldl_solve, 1024 by 1024, 16 right sides", ldl(1, 1024, true)},
    {"ormqr, 4096 of 16 by 16", ormqr(4096, 16, false)},
    {"ormqr, 512 by 512", ormqr(1, 512, false)},
    {"ormqr_backward, 4096 of 16 by 16", ormqr(4096, 16, true)},
    {"ormqr_backward, 512 by 512", ormqr(1, 512, true)},
};

}  // namespace
}  // namespace paddlify::testing
