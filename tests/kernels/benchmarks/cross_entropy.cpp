#include "benchmarks/benchmark.hpp"
#include "cross_entropy/paddlify_cross_entropy.h"

namespace paddlify::testing {
namespace {

const Benchmark cross_entropy("cross_entropy and its backward, 128 x 32000", [](const Backend& backend) {
  const Array input = backend.random(PADDLIFY_FLOAT32, {128, 32000}, 0, -5, 5);
  const Array target = backend.random(PADDLIFY_INT64, {128}, 1, 0, 32000);
  const Array statistics = backend.empty(PADDLIFY_FLOAT32, {129, 2}), loss = backend.empty(PADDLIFY_FLOAT32, {});
  const Array gradient = backend.empty(PADDLIFY_FLOAT32, input.sizes());
  return [=, &backend] {
    const std::string error =
        KERNEL(backend, cross_entropy)(input, target, nullptr, -100, 0.0, PADDLIFY_MEAN, statistics, loss);
    return error + KERNEL(backend, cross_entropy_backward)(input, target, nullptr, -100, 0.0, PADDLIFY_MEAN, statistics,
                                                           loss, gradient);
  };
});

}  // namespace
}  // namespace paddlify::testing
