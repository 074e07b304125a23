#include <algorithm>

#include "gamma/paddlify_gamma.h"
#include "support/fixture.hpp"

namespace paddlify::testing::gamma_tests {
namespace {

class Gamma : public KernelTest {
 protected:
  Array list(paddlify_dtype dtype, const Values& values) const {
    return backend.array(dtype, {std::ssize(values)}, values);
  }

  Values gamma_slopes(paddlify_dtype dtype, const Values& x, const Values& a) const {
    const Array slope = backend.empty(dtype, {std::ssize(x)});
    EXPECT_EQ(KERNEL(backend, gamma_slope)(list(dtype, x), list(dtype, a), slope), "");
    return slope.values();
  }

  Values dirichlet_slopes(paddlify_dtype dtype, const Values& x, const Values& a, const Values& total) const {
    const Array slope = backend.empty(dtype, {std::ssize(x)});
    EXPECT_EQ(KERNEL(backend, dirichlet_slope)(list(dtype, x), list(dtype, a), list(dtype, total), slope), "");
    return slope.values();
  }

  Values uniform(int64_t count, unsigned seed, double low, double high) const {
    return backend.random(PADDLIFY_FLOAT64, {count}, seed, low, high).values();
  }
};
ON_EVERY_BACKEND(Gamma);

::testing::AssertionResult Proportional(Values found, const Values& expected, double tolerance) {
  std::transform(found.begin(), found.end(), expected.begin(), found.begin(), std::divides());
  return Near(found, Values(found.size(), 1), tolerance / 2);
}

// The definition: the derivative of the distribution function, by central differences, over the density.
template <class Distribution>
double true_slope(double a, double density, const Distribution& distribution) {
  const double step = 1e-5 * a;
  return (distribution(a - step) - distribution(a + step)) / (2 * step * density);
}

double true_gamma_slope(double x, double a) {
  return true_slope(a, std::exp((a - 1) * std::log(x) - x - std::lgamma(a)), [x](double shape) {
    double sum = 0, term = 1;
    for (int n = 1; term > 1e-17; ++n) {
      sum += term;
      term *= x / (shape + n);
    }
    return sum * std::exp(shape * std::log(x) - x - std::lgamma(shape + 1));
  });
}

double true_share_slope(double x, double a, double b) {
  const auto front = [=](double own) {
    return std::exp(own * std::log(x) + b * std::log1p(-x) + std::lgamma(own + b) - std::lgamma(own) - std::lgamma(b));
  };
  return true_slope(a, front(a) / x, [=](double own) {
    double sum = 0, term = 1;
    for (int n = 0; term > 1e-17; ++n) {
      sum += term;
      term *= x * (own + b + n) / (own + 1 + n);
    }
    return sum * front(own) / own;
  });
}

TEST_P(Gamma, GivesTorchsNumbersInEveryRegion) {
  EXPECT_TRUE(Proportional(
      gamma_slopes(PADDLIFY_FLOAT64, {1e-20, 0.25, 0.5, 2, 7, 20.5, 12, 11200}, {1e-3, 0.5, 3, 0.5, 8, 20, 20, 1e4}),
      {4.547612992807e-16, 0.9080144986301, 0.3761721308544, 2.511973631237, 0.9543153663487, 1.02086115453,
       0.7725959054368, 1.057752045839},
      1e-11));
  EXPECT_TRUE(Proportional(dirichlet_slopes(PADDLIFY_FLOAT64, {0.125, 0.9375, 0.5, 0.375, 0.75, 0.5, 0.75, 0x1p-20},
                                            {0.5, 4, 20, 20, 20, 5, 2, 0.25}, {3, 4.5, 40, 40, 40, 12, 5, 1000}),
                           {0.4193876683777, 0.2568500699612, 0.02541840368012, 0.02192545756563, 0.03095171032417,
                            0.09707663161619, 0.3171691432942, 2.568809618961e-05},
                           1e-11));
}

// In double these would be 2% and 0.15% away.
TEST_P(Gamma, RoundsFloat32WhereTorchDoes) {
  EXPECT_TRUE(Proportional(dirichlet_slopes(PADDLIFY_FLOAT32, {1e-7, 0.9995}, {1.5, 1000}, {1e6, 1000.125}),
                           {2.1382099646416464e-07, 0.0009986406657844782}, 1e-5));
}

TEST_P(Gamma, ApproximatesTheDefinition) {
  constexpr int64_t kCount = 300;
  Values a = uniform(kCount, 1, -1, 3.5), b = uniform(kCount, 2, -1, 3.5), x = uniform(kCount, 3, -1, 1);
  Values share = x, total = x, of_gamma = x, of_share = x;
  for (std::size_t at = 0; at < a.size(); ++at) {
    a[at] = std::exp(a[at]);
    b[at] = std::exp(b[at]);
    total[at] = a[at] + b[at];
    x[at] = a[at] * std::exp(x[at] / std::sqrt(a[at]));
    share[at] = x[at] / (x[at] + b[at]);
    of_gamma[at] = true_gamma_slope(x[at], a[at]);
    of_share[at] = true_share_slope(share[at], a[at], b[at]);
  }
  for (const paddlify_dtype dtype : {PADDLIFY_FLOAT32, PADDLIFY_FLOAT64}) {
    EXPECT_TRUE(Proportional(gamma_slopes(dtype, x, a), of_gamma, 1e-3));
    EXPECT_TRUE(Proportional(dirichlet_slopes(dtype, share, a, total), of_share, 5e-3));
  }
}

TEST_P(Gamma, RoundsToEachDtype) {
  const Values x = {0.125, 0.9375, 0.375, 0.5}, a = {0.5, 4, 20, 5}, total = {3, 4.5, 40, 12};
  for (const paddlify_dtype dtype : backend.reals()) {
    EXPECT_TRUE(Near(gamma_slopes(dtype, total, a), gamma_slopes(PADDLIFY_FLOAT64, total, a), epsilon(dtype)));
    EXPECT_TRUE(Near(dirichlet_slopes(dtype, x, a, total), dirichlet_slopes(PADDLIFY_FLOAT64, x, a, total),
                     4 * epsilon(dtype)));
  }
}

TEST_P(Gamma, FollowsTorchOutsideTheDomain) {
  EXPECT_TRUE(Near(gamma_slopes(PADDLIFY_FLOAT32, {0.5, 0.5, 0.5, 0.5, 0, -1, NAN, INFINITY, 1e30},
                                {0, -0.5, NAN, INFINITY, 1, 1, 1, 20, 1e30}),
                   {INFINITY, -0.06699255108833313, 0, 0, 0, 0, NAN, NAN, 1}, 1e-7));
}

TEST_P(Gamma, TakesOneTotalForEachRowOnAnyNumberOfThreads) {
  const Sizes sizes = {1001, 3};
  const Array x = backend.random(PADDLIFY_FLOAT32, sizes, 1, 0, 1), slope = backend.empty(PADDLIFY_FLOAT32, sizes);
  const Array a = backend.random(PADDLIFY_FLOAT32, sizes, 2, 0, 10);
  const Array total = backend.random(PADDLIFY_FLOAT32, {1001}, 3, 10, 30);
  ASSERT_EQ(KERNEL(backend, dirichlet_slope)(x, a, total, slope), "");
  Values repeated;
  for (const double each : total.values()) repeated.insert(repeated.end(), 3, each);
  backend.context.threads = 1;
  EXPECT_EQ(slope.values(), dirichlet_slopes(PADDLIFY_FLOAT32, x.values(), a.values(), repeated));
}

TEST_P(Gamma, RefusesTensorsThatDoNotFit) {
  const Array two = list(PADDLIFY_FLOAT32, {1, 2}), one = list(PADDLIFY_FLOAT32, {1}), whole = list(PADDLIFY_INT64, {});
  EXPECT_EQ(KERNEL(backend, gamma_slope)(two, one, two), "concentration has shape [1], not [2]");
  EXPECT_EQ(KERNEL(backend, gamma_slope)(two, two, nullptr), "slope is missing");
  EXPECT_EQ(KERNEL(backend, dirichlet_slope)(two, two, one, two), "total has shape [1], not [2]");
  EXPECT_EQ(KERNEL(backend, dirichlet_slope)(two, two, whole, two), "total has dtype int64, not float32");
  EXPECT_NE(KERNEL(backend, gamma_slope)(whole, whole, whole), "");
  EXPECT_TRUE(gamma_slopes(PADDLIFY_FLOAT32, {}, {}).empty());
}

}  // namespace
}  // namespace paddlify::testing::gamma_tests
