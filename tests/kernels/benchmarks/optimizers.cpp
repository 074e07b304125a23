#include "benchmarks/benchmark.hpp"
#include "optimizers/paddlify_optimizers.h"

namespace paddlify::testing {
namespace {

struct Weights {
  explicit Weights(const Backend& backend)
      : parameter(backend.random(PADDLIFY_FLOAT32, {512, 512, 3, 3}, 0)),
        gradient(backend.random(PADDLIFY_FLOAT32, parameter.sizes(), 1)),
        mean(backend.random(PADDLIFY_FLOAT32, parameter.sizes(), 2)),
        square(backend.random(PADDLIFY_FLOAT32, parameter.sizes(), 3, 0, 1)) {}

  Array parameter, gradient, mean, square;
};

const Benchmark sgd("sgd_step with momentum, 512 x 512 x 3 x 3", [](const Backend& backend) {
  return [&backend, w = Weights(backend)] {
    return KERNEL(backend, sgd_step)(w.parameter, w.gradient, w.mean, 1e-4, 1e-4, 0.9, 0.0, 0);
  };
});

const Benchmark adam("adam_step, 512 x 512 x 3 x 3", [](const Backend& backend) {
  return [&backend, w = Weights(backend)] {
    return KERNEL(backend, adam_step)(w.parameter, w.gradient, w.mean, w.square, nullptr, 1e-4, 1e-2, 0.9, 0.999, 1e-8,
                                      10.0, PADDLIFY_DECOUPLED_DECAY);
  };
});

}  // namespace
}  // namespace paddlify::testing
