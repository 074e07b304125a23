#include "silu/paddlify_silu.h"
#include "support/fixture.hpp"

namespace paddlify::testing::silu_tests {
namespace {

using Silu = KernelTest;
ON_EVERY_BACKEND(Silu);

TEST_P(Silu, FollowsTheDefinition) {
  for (const paddlify_dtype dtype : backend.reals()) {
    const Array input = backend.random(dtype, {7, 19}, 0, -12, 12), seeds = backend.random(dtype, input.sizes(), 1);
    const Array output = backend.empty(dtype, input.sizes()), gradient = backend.empty(dtype, input.sizes());
    ASSERT_EQ(KERNEL(backend, silu)(input, output), "");
    ASSERT_EQ(KERNEL(backend, silu_backward)(input, seeds, gradient), "");
    Values values = input.values(), slopes = seeds.values();
    for (std::size_t at = 0; at < values.size(); ++at) {
      const double gate = 1 / (1 + std::exp(-values[at]));
      slopes[at] *= gate * (1 + values[at] * (1 - gate));
      values[at] *= gate;
    }
    EXPECT_TRUE(Near(output.values(), values, 4 * epsilon(dtype)));
    EXPECT_TRUE(Near(gradient.values(), slopes, 8 * epsilon(dtype)));
  }
}

TEST_P(Silu, HasTorchsTails) {
  const Array input = backend.array(PADDLIFY_FLOAT32, {6}, {-HUGE_VAL, -200, 0, 200, HUGE_VAL, NAN});
  const Array result = backend.empty(PADDLIFY_FLOAT32, {6});
  ASSERT_EQ(KERNEL(backend, silu)(input, result), "");
  EXPECT_TRUE(Near(result.values(), {NAN, 0, 0, 200, HUGE_VAL, NAN}, 0));
  ASSERT_EQ(KERNEL(backend, silu_backward)(input, backend.array(PADDLIFY_FLOAT32, {6}, Values(6, 1)), result), "");
  EXPECT_TRUE(Near(result.values(), {NAN, 0, 0.5, 1, NAN, NAN}, 0));
}

TEST_P(Silu, RefusesUnlikeTensors) {
  const Array three = backend.random(PADDLIFY_FLOAT32, {3}, 0), two = backend.random(PADDLIFY_FLOAT32, {2}, 0);
  EXPECT_EQ(KERNEL(backend, silu)(three, two), "output has shape [2], not [3]");
  EXPECT_EQ(KERNEL(backend, silu_backward)(three, two, three), "output_gradient has shape [2], not [3]");
}

}  // namespace
}  // namespace paddlify::testing::silu_tests
