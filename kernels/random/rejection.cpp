#include "random/rejection.hpp"

#include <cmath>
#include <limits>

namespace paddlify::random {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
// Below this mean, counting events one by one is cheaper than rejection.
constexpr double kRejectionMean = 10;

double log_factorial(double n) {
  return std::lgamma(n + 1);  // NOLINT(concurrency-mt-unsafe): only the unused global sign is shared
}

// Knuth: count the uniforms whose running product stays above exp(-rate).
double poisson_by_product(Engine& engine, double rate) {
  const double threshold = std::exp(-rate);
  double events = 0;
  auto product = engine.unit<double>();
  while (product > threshold) {
    product *= engine.unit<double>();
    events += 1;
  }
  return events;
}

// Hoermann's transformed rejection with squeeze (PTRS); the constants shape its hat function.
double poisson_by_rejection(Engine& engine, double rate) {
  const double slope = 0.931 + (2.53 * std::sqrt(rate));
  const double tail = -0.059 + (0.02483 * slope);
  const double hat_scale = 1.1239 + (1.1328 / (slope - 3.4));
  const double squeeze = 0.9277 - (3.6224 / (slope - 2));
  while (true) {
    const double centred = engine.unit<double>() - 0.5;
    const auto height = engine.unit<double>();
    const double margin = 0.5 - std::abs(centred);
    const double events = std::floor((((2 * tail / margin) + slope) * centred) + rate + 0.43);
    if (margin >= 0.07 && height <= squeeze) {
      return events;
    }
    if (events < 0 || (margin < 0.013 && height > margin)) {
      continue;
    }
    const double log_hat = std::log(height * hat_scale / ((tail / (margin * margin)) + slope));
    if (log_hat <= (events * std::log(rate)) - rate - log_factorial(events)) {
      return events;
    }
  }
}

// Count the geometric waiting times that fit into the trials.
double binomial_by_waiting(Engine& engine, double trials, double probability) {
  const double log_failure = std::log1p(-probability);
  double successes = 0;
  double used = 0;
  while (true) {
    used += std::ceil(std::log(engine.unit<double>()) / log_failure);
    if (used > trials) {
      return successes;
    }
    successes += 1;
  }
}

// Hoermann's transformed rejection with squeeze (BTRS), for a probability of at most one half.
double binomial_by_rejection(Engine& engine, double trials, double probability) {
  const double deviation = std::sqrt(trials * probability * (1 - probability));
  const double slope = 1.15 + (2.53 * deviation);
  const double tail = -0.0873 + (0.0248 * slope) + (0.01 * probability);
  const double hat_scale = (2.83 + (5.1 / slope)) * deviation;
  const double squeeze = 0.92 - (4.2 / slope);
  const auto log_weight = [&](double successes) {
    return (successes * std::log(probability / (1 - probability))) - log_factorial(successes) -
           log_factorial(trials - successes);
  };
  const double mode = std::floor((trials + 1) * probability);
  while (true) {
    const double centred = engine.unit<double>() - 0.5;
    const auto height = engine.unit<double>();
    const double margin = 0.5 - std::abs(centred);
    const double successes = std::floor((((2 * tail / margin) + slope) * centred) + (trials * probability) + 0.5);
    if (successes < 0 || successes > trials) {
      continue;
    }
    if (margin >= 0.07 && height <= squeeze) {
      return successes;
    }
    const double log_hat = std::log(height * hat_scale / ((tail / (margin * margin)) + slope));
    if (log_hat <= log_weight(successes) - log_weight(mode)) {
      return successes;
    }
  }
}

}  // namespace

// Marsaglia and Tsang: the cube of a shifted normal, with a power of a uniform for shapes below one.
template <typename Real>
double draw_gamma(Engine& engine, Real shape) {
  if (!(shape > 0)) {
    return shape == 0 ? 0 : kNotANumber;
  }
  double boost = 1;
  if (shape < 1) {
    boost = std::pow(1 - engine.unit<double>(), static_cast<double>(1 / shape));
    shape += 1;
  }
  const auto centre = static_cast<double>(shape - static_cast<Real>(1.0F / 3.0F));
  const double spread = 1 / std::sqrt(9 * centre);
  while (true) {
    const double normal = engine.normal();
    const double root = 1 + (spread * normal);
    if (root <= 0) {
      continue;
    }
    const double cube = root * root * root;
    const double square = normal * normal;
    const double height = 1 - engine.unit<double>();
    if (height < 1 - (static_cast<double>(0.0331F) * square * square) ||
        std::log(height) < (0.5 * square) + (centre * (1 - cube + std::log(cube)))) {
      return boost * centre * cube;
    }
  }
}

template double draw_gamma<float>(Engine&, float);
template double draw_gamma<double>(Engine&, double);

double draw_poisson(Engine& engine, double rate) {
  if (rate == 0 || !std::isfinite(rate)) {
    return rate;
  }
  return rate < kRejectionMean ? poisson_by_product(engine, rate) : poisson_by_rejection(engine, rate);
}

double draw_binomial(Engine& engine, double trials, double probability) {
  if (trials <= 0 || probability <= 0) {
    return 0;
  }
  if (probability >= 1) {
    return trials;
  }
  if (std::isnan(probability) || !std::isfinite(trials)) {
    return kNotANumber;
  }
  // Both methods count the rarer outcome.
  const bool counts_failures = probability > 0.5;
  const double rare = counts_failures ? 1 - probability : probability;
  const double count = trials * rare < kRejectionMean ? binomial_by_waiting(engine, trials, rare)
                                                      : binomial_by_rejection(engine, trials, rare);
  return counts_failures ? trials - count : count;
}

}  // namespace paddlify::random
