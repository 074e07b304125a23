// Runs each kernel test on every backend: `using Pooling = KernelTest; ON_EVERY_BACKEND(Pooling); TEST_P(Pooling, ...)`
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "support/backend.hpp"

namespace paddlify::testing {

class KernelTest : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!backend.obstacle().empty()) GTEST_SKIP() << backend.obstacle();
  }

  Backend backend{GetParam()};
};

// Each value is within `tolerance` times (1 + its expected size). Infinities and NaN must be the same.
inline ::testing::AssertionResult Near(const Values& found, const Values& expected, double tolerance) {
  if (found.size() != expected.size()) {
    return ::testing::AssertionFailure() << found.size() << " values, not " << expected.size();
  }
  for (std::size_t at = 0; at < found.size(); ++at) {
    const double a = found[at], b = expected[at];
    const bool same = a == b || (std::isnan(a) && std::isnan(b));
    if (!same && !(std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b)))) {
      return ::testing::AssertionFailure() << "value " << at << " is " << a << ", not " << b;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace paddlify::testing

#define ON_EVERY_BACKEND(suite)                                                                            \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::Values("baseline", "avx2", "avx512", "emulated", "cuda"), \
                           [](const auto& instance) { return std::string(instance.param); })
