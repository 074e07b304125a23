#include "activations/paddlify_activations.h"
#include "support/fixture.hpp"

namespace paddlify::testing::activations_tests {
namespace {

using Activations = KernelTest;
INSTANTIATE_TEST_SUITE_P(On, Activations, ::testing::Values("baseline", "avx2", "avx512"));

TEST_P(Activations, GeluFollowsTheDefinition) {
  const Array input = backend.random(PADDLIFY_FLOAT32, {999}, 0, -9, 9),
              result = backend.empty(PADDLIFY_FLOAT32, {999});
  for (const int64_t by_tanh : {0, 1}) {
    const auto gelu = [&](double x) {
      return x *
             (1 + (by_tanh != 0 ? std::tanh(0.797884560803 * (x + 0.044715 * x * x * x)) : std::erf(x * M_SQRT1_2))) /
             2;
    };
    Values values = input.values(), slopes = values;
    for (double& x : values) x = gelu(x);
    for (double& x : slopes) x *= (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6;
    ASSERT_EQ(KERNEL(backend, gelu)(input, nullptr, result, by_tanh), "");
    EXPECT_TRUE(Near(result.values(), values, 2e-7));
    ASSERT_EQ(KERNEL(backend, gelu)(input, input, result, by_tanh), "");
    EXPECT_TRUE(Near(result.values(), slopes, 4e-7));
  }
}

TEST_P(Activations, SoftmaxFollowsTheDefinition) {
  constexpr std::size_t kWidth = 37;
  const Array input = backend.random(PADDLIFY_FLOAT32, {2, 40, kWidth}, 0, -9, 9);
  const Array seeds = backend.random(PADDLIFY_FLOAT32, input.sizes(), 1),
              result = backend.empty(PADDLIFY_FLOAT32, input.sizes());
  for (const int64_t is_causal : {0, 1}) {
    Values shares = input.values(), slopes = seeds.values();
    for (std::size_t row = 0; row < 80; ++row) {
      double total = 0, pull = 0, *share = &shares[row * kWidth], *slope = &slopes[row * kWidth];
      for (std::size_t at = 0; at < kWidth; ++at)
        total += share[at] = is_causal != 0 && at > row % 40 ? 0 : std::exp(-share[at] / 2);
      for (std::size_t at = 0; at < kWidth; ++at) pull += (share[at] /= total) * slope[at];
      for (std::size_t at = 0; at < kWidth; ++at) slope[at] = -share[at] * (slope[at] - pull) / 2;
    }
    ASSERT_EQ(KERNEL(backend, softmax)(input, nullptr, result, -0.5, is_causal), "");
    EXPECT_TRUE(Near(result.values(), shares, 2e-7));
    ASSERT_EQ(KERNEL(backend, softmax)(input, seeds, result, -0.5, is_causal), "");
    EXPECT_TRUE(Near(result.values(), slopes, 2e-7));
  }
}

TEST_P(Activations, SoftmaxHasTorchsEdges) {
  const Array input = backend.array(PADDLIFY_FLOAT32, {4, 2}, {-HUGE_VAL, 1, -HUGE_VAL, -HUGE_VAL, 0, NAN, 3e37, 3e37});
  const Array result = backend.empty(PADDLIFY_FLOAT32, {4, 2});
  ASSERT_EQ(KERNEL(backend, softmax)(input, nullptr, result, 0.3, 0), "");
  EXPECT_TRUE(Near(result.values(), {0, 1, NAN, NAN, NAN, NAN, 0.5, 0.5}, 0));
  EXPECT_EQ(KERNEL(backend, softmax)(input, nullptr, backend.empty(PADDLIFY_FLOAT32, {4, 3}), 1.0, 0),
            "result has shape [4, 3], not [4, 2]");
}

}  // namespace
}  // namespace paddlify::testing::activations_tests
