#include "common/elements.hpp"
#include "pooling/paddlify_pooling.h"
#include "support/fixture.hpp"

namespace paddlify::testing::common_tests {
namespace {

using kernels::BFloat16, kernels::Float16, kernels::narrow, kernels::widen;

template <class Half>
void expect_round_trips_and_even_ties(std::uint16_t infinity) {
  for (std::uint16_t bits = 0; bits < infinity; ++bits) {
    const float value = widen(Half{bits}), next = widen(Half{static_cast<std::uint16_t>(bits + 1)});
    ASSERT_EQ(narrow<Half>(value).bits, bits);
    ASSERT_EQ(narrow<Half>(-value).bits, bits | 0x8000);
    if (std::isfinite(next)) {
      ASSERT_EQ(narrow<Half>(value + (next - value) / 2).bits, bits + bits % 2);
    }
  }
  EXPECT_EQ(narrow<Half>(INFINITY).bits, infinity);
  EXPECT_TRUE(std::isnan(widen(narrow<Half>(NAN))));
}

TEST(HalfTypes, RoundToTheNearestAndTiesToEven) {
  expect_round_trips_and_even_ties<Float16>(0x7C00);
  expect_round_trips_and_even_ties<BFloat16>(0x7F80);
  EXPECT_EQ(widen(Float16{0x3C00}), 1);
  EXPECT_EQ(widen(Float16{1}), 0x1p-24);
  EXPECT_EQ(widen(narrow<Float16>(65519)), 65504);
  EXPECT_EQ(widen(narrow<Float16>(65520)), INFINITY);
  EXPECT_EQ(widen(BFloat16{0xC040}), -3);
}

using Interface = KernelTest;
ON_EVERY_BACKEND(Interface);

TEST_P(Interface, RefusesMalformedTensors) {
  const Sizes window = {1, 1, 0, 1};
  const Array output = backend.empty(PADDLIFY_FLOAT32, {1});
  const int64_t device = backend.context.device, huge = int64_t{1} << 40;
  const auto error = [&](const paddlify_tensor& input) {
    return KERNEL(backend, max_pool)(&input, 1, window.data(), output, nullptr);
  };
  EXPECT_EQ(error({&backend, 99, device, 1, {1}}), "input has an unknown dtype");
  EXPECT_EQ(error({&backend, PADDLIFY_FLOAT32, device, 7, {1}}), "input has too many axes");
  EXPECT_EQ(error({&backend, PADDLIFY_FLOAT32, device, 1, {-1}}), "input has a negative size");
  EXPECT_EQ(error({&backend, PADDLIFY_FLOAT32, device, 2, {huge, huge}}), "input is too large for 64-bit sizes");
  EXPECT_EQ(error({nullptr, PADDLIFY_FLOAT32, device, 1, {1}}), "input has no memory");
  EXPECT_EQ(KERNEL(backend, max_pool)(nullptr, 1, window.data(), output, nullptr), "input is missing");
}

}  // namespace
}  // namespace paddlify::testing::common_tests
