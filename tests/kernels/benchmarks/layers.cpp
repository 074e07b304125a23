#include "benchmarks/benchmark.hpp"
#include "normalization/paddlify_normalization.h"
#include "silu/paddlify_silu.h"

namespace paddlify::testing {
namespace {

const Benchmark group_norm("group_norm and its backward, 8 x 256 x 56 x 56", [](const Backend& backend) {
  const Array input = backend.random(PADDLIFY_FLOAT32, {8, 256, 3136}, 0),
              weight = backend.random(PADDLIFY_FLOAT32, {256}, 1);
  const Array statistics = backend.empty(PADDLIFY_FLOAT32, {256, 2}),
              weight_gradient = backend.empty(PADDLIFY_FLOAT32, {256});
  const Array output = backend.empty(PADDLIFY_FLOAT32, input.sizes()),
              gradient = backend.empty(PADDLIFY_FLOAT32, input.sizes());
  return [=, &backend] {
    const std::string error =
        KERNEL(backend, group_norm)(input, weight, 256, 3136, 32, statistics, nullptr, 1e-5, output);
    return error + KERNEL(backend, group_norm_backward)(input, weight, 256, 3136, 32, statistics, output, gradient,
                                                        weight_gradient, nullptr);
  };
});

const Benchmark silu("silu and its backward, 8 x 96 x 112 x 112", [](const Backend& backend) {
  const Array input = backend.random(PADDLIFY_FLOAT32, {8, 96, 112, 112}, 0, -5, 5);
  const Array output = backend.empty(PADDLIFY_FLOAT32, input.sizes()),
              gradient = backend.empty(PADDLIFY_FLOAT32, input.sizes());
  return [=, &backend] {
    const std::string error = KERNEL(backend, silu)(input, output);
    return error + KERNEL(backend, silu_backward)(input, output, gradient);
  };
});

}  // namespace
}  // namespace paddlify::testing
