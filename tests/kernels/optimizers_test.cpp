#include <algorithm>
#include <random>

#include "optimizers/paddlify_optimizers.h"
#include "support/fixture.hpp"

namespace paddlify::testing::optimizers_tests {
namespace {

using Optimizers = KernelTest;
ON_EVERY_BACKEND(Optimizers);

constexpr const paddlify_tensor* kNone = nullptr;

// The textbook's weight decay, on one element.
void decay_one(double& parameter, double& gradient, double rate, double decay, int64_t flags) {
  if ((flags & PADDLIFY_DECOUPLED_DECAY) != 0) {
    parameter *= 1 - rate * decay;
  } else {
    gradient += decay * parameter;
  }
}

TEST_P(Optimizers, TakeTorchsTwoSteps) {
  const auto array = [&](const Values& values) { return backend.array(PADDLIFY_FLOAT64, {3}, values); };
  const Array by_sgd = array({1, -2, 0.5}), by_adam = array({1, -2, 0.5}), velocity = array({NAN, NAN, NAN});
  const Array mean = array({0, 0, 0}), square = array({0, 0, 0}), largest = array({0, 0, 0});
  int step = 0;
  for (const Array& gradient : {array({0.5, -1, 2}), array({0, 3, -0.25})}) {
    const int64_t flags = PADDLIFY_NESTEROV | (++step == 1 ? PADDLIFY_FIRST_STEP : 0);
    ASSERT_EQ(KERNEL(backend, sgd_step)(by_sgd, gradient, velocity, 0.1, 0.01, 0.9, 0.0, flags), "");
    ASSERT_EQ(KERNEL(backend, adam_step)(by_adam, gradient, mean, square, largest, 0.1, 0.01, 0.9, 0.999, 1e-8, step,
                                         PADDLIFY_DECOUPLED_DECAY),
              "");
  }
  EXPECT_TRUE(Near(by_sgd.values(), {0.86007411, -2.29014822, 0.003918804999999964}, 1e-15));
  EXPECT_TRUE(Near(by_adam.values(), {0.8311286897707609, -1.945520984107744, 0.34184704332845556}, 1e-15));
}

TEST_P(Optimizers, SgdFollowsItsFormula) {
  std::mt19937 engine(1);
  for (const paddlify_dtype dtype : backend.reals()) {
    for (unsigned trial = 0; trial < 32; ++trial) {
      const Sizes sizes{static_cast<int64_t>(engine() % 40), 2};
      const int64_t flags = trial % 8;
      const bool has_velocity = trial >= 8;
      const double rate = 0.3, decay = engine() % 2 == 0 ? 0 : 0.2, momentum = has_velocity ? 0.8 : 0, dampening = 0.1;
      const Array parameter = backend.random(dtype, sizes, engine()), gradient = backend.random(dtype, sizes, engine());
      const Array velocity = backend.random(dtype, sizes, engine());
      Values p = parameter.values(), g = gradient.values(), v = velocity.values();
      const Values given = g;
      for (std::size_t at = 0; at < p.size(); ++at) {
        decay_one(p[at], g[at], rate, decay, flags);
        if (has_velocity) {
          v[at] = (flags & PADDLIFY_FIRST_STEP) != 0 ? g[at] : momentum * v[at] + (1 - dampening) * g[at];
          g[at] = (flags & PADDLIFY_NESTEROV) != 0 ? g[at] + momentum * v[at] : v[at];
        }
        p[at] -= rate * g[at];
      }
      const paddlify_tensor* state = has_velocity ? velocity : kNone;
      ASSERT_EQ(KERNEL(backend, sgd_step)(parameter, gradient, state, rate, decay, momentum, dampening, flags), "");
      EXPECT_TRUE(Near(parameter.values(), p, 2 * epsilon(dtype))) << trial;
      EXPECT_TRUE(Near(velocity.values(), v, 2 * epsilon(dtype))) << trial;
      EXPECT_EQ(gradient.values(), given);
    }
  }
}

TEST_P(Optimizers, AdamFollowsItsFormula) {
  std::mt19937 engine(2);
  for (const paddlify_dtype dtype : backend.reals()) {
    for (unsigned trial = 0; trial < 16; ++trial) {
      const Sizes sizes{static_cast<int64_t>(engine() % 70)};
      const int64_t flags = trial % 2 == 0 ? 0 : PADDLIFY_DECOUPLED_DECAY;
      const bool amsgrad = (trial & 2) != 0;
      const double beta1 = (trial & 4) != 0 ? 0.9 : 0.2, beta2 = 0.95, decay = (trial & 8) != 0 ? 0.2 : 0;
      const double rate = 0.1, small = 0.01, step = 1 + trial;
      const auto random = [&](double low) { return backend.random(dtype, sizes, engine(), low); };
      const Array parameter = random(-1), gradient = random(-1), mean = random(-1);
      const Array square = random(0.1), largest = random(0.1);
      Values p = parameter.values(), g = gradient.values(), m = mean.values(), s = square.values();
      Values l = largest.values();
      for (std::size_t at = 0; at < p.size(); ++at) {
        decay_one(p[at], g[at], rate, decay, flags);
        m[at] = beta1 * m[at] + (1 - beta1) * g[at];
        s[at] = beta2 * s[at] + (1 - beta2) * g[at] * g[at];
        if (amsgrad) l[at] = std::max(l[at], s[at]);
        const double spread = std::sqrt((amsgrad ? l[at] : s[at]) / (1 - std::pow(beta2, step)));
        p[at] -= rate * m[at] / (1 - std::pow(beta1, step)) / (spread + small);
      }
      const paddlify_tensor* kept = amsgrad ? largest : kNone;
      ASSERT_EQ(KERNEL(backend, adam_step)(parameter, gradient, mean, square, kept, rate, decay, beta1, beta2, small,
                                           step, flags),
                "");
      EXPECT_TRUE(Near(parameter.values(), p, 4 * epsilon(dtype))) << trial;
      EXPECT_TRUE(Near(mean.values(), m, 2 * epsilon(dtype))) << trial;
      EXPECT_TRUE(Near(square.values(), s, 2 * epsilon(dtype))) << trial;
      EXPECT_TRUE(Near(largest.values(), l, 2 * epsilon(dtype))) << trial;
    }
  }
}

TEST_P(Optimizers, TheLargestSquareKeepsNan) {
  const auto array = [&](const Values& values) { return backend.array(PADDLIFY_FLOAT32, {3}, values); };
  const Array parameter = array({1, 1, 1}), largest = array({NAN, 4, 4}), zeros = array({0, 0, 0});
  ASSERT_EQ(KERNEL(backend, adam_step)(parameter, zeros, array({0, 0, 0}), array({1, NAN, 1}), largest, 0.1, 0.0, 0.9,
                                       0.9, 1e-8, 1.0, 0),
            "");
  EXPECT_TRUE(Near(largest.values(), {NAN, NAN, 4}, 0));
  EXPECT_TRUE(Near(parameter.values(), {NAN, NAN, 1}, 0));
}

TEST_P(Optimizers, ThreadsChangeNothing) {
  const auto stepped = [&](int64_t threads) {
    backend.context.threads = threads;
    const auto random = [&](unsigned seed) { return backend.random(PADDLIFY_FLOAT32, {70001}, seed, 0); };
    const Array parameter = random(1), gradient = random(2), state = random(3);
    EXPECT_EQ(KERNEL(backend, sgd_step)(parameter, gradient, state, 0.1, 0.1, 0.9, 0.0, 0), "");
    return parameter.values();
  };
  EXPECT_TRUE(Near(stepped(3), stepped(1), 0));
}

TEST_P(Optimizers, RefuseBadArguments) {
  const Array x = backend.random(PADDLIFY_FLOAT32, {4}, 0), longer = backend.random(PADDLIFY_FLOAT32, {5}, 0);
  const Array doubles = backend.random(PADDLIFY_FLOAT64, {4}, 0), whole = backend.empty(PADDLIFY_INT64, {4});
  const auto sgd = KERNEL(backend, sgd_step);
  EXPECT_EQ(sgd(x, longer, kNone, 0.1, 0.0, 0.0, 0.0, 0), "gradient has shape [5], not [4]");
  EXPECT_EQ(sgd(x, x, doubles, 0.1, 0.0, 0.9, 0.0, 0), "velocity has dtype float64, not float32");
  EXPECT_EQ(sgd(x, x, kNone, 0.1, 0.0, 0.9, 0.0, 0), "momentum needs a velocity");
  EXPECT_EQ(sgd(whole, whole, kNone, 0.1, 0.0, 0.0, 0.0, 0),
            "parameter has a dtype that this kernel does not take on this device");
  const auto adam = [&](const paddlify_tensor* square, double beta, double step, int64_t flags) {
    return KERNEL(backend, adam_step)(x, x, x, square, kNone, 0.1, 0.0, 0.9, beta, 1e-8, step, flags);
  };
  EXPECT_EQ(adam(kNone, 0.9, 1, 0), "square is missing");
  EXPECT_EQ(adam(x, 1, 1, 0), "the betas must lie in [0, 1)");
  EXPECT_EQ(adam(x, 0.9, 0, 0), "step must be positive");
  EXPECT_EQ(adam(x, 0.9, 1, PADDLIFY_NESTEROV), "flags has a bit that this optimizer does not take");
}

}  // namespace
}  // namespace paddlify::testing::optimizers_tests
