#include "random/paddlify_random.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <numbers>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "random/engine.hpp"
#include "random/rejection.hpp"

namespace {

using paddlify::random::Engine;
using paddlify::random::kSavedStateBytes;

static_assert(std::is_trivially_copyable_v<Engine>);

constexpr std::size_t kNormalBlock = 16;

Engine& engine_at(void* generator) { return *static_cast<Engine*>(generator); }

template <typename Element>
std::span<Element> array_at(void* data, int64_t count) {
  return {static_cast<Element*>(data), static_cast<std::size_t>(count)};
}

template <typename Visitor>
void visit_reals(void* data, int64_t count, int32_t width, Visitor visitor) {
  if (width == sizeof(float)) {
    visitor(array_at<float>(data, count));
  } else {
    visitor(array_at<double>(data, count));
  }
}

// Stores successive results of `draw`, which is called with a value of the element type.
template <typename Draw>
void fill(void* data, int64_t count, int32_t width, Draw draw) {
  visit_reals(data, count, width, [&]<typename Real>(std::span<Real> values) {
    for (Real& value : values) {
      value = static_cast<Real>(draw(Real{}));
    }
  });
}

// Replaces each element with the result of `draw` for it.
template <typename Draw>
void replace(void* data, int64_t count, int32_t width, Draw draw) {
  visit_reals(data, count, width, [&]<typename Real>(std::span<Real> values) {
    for (Real& value : values) {
      value = static_cast<Real>(draw(value));
    }
  });
}

// torch rounds a * b + c once. A product of floats is exact in double, which needs no FMA instruction.
float multiply_add(float a, float b, float c) {
  return static_cast<float>((static_cast<double>(a) * static_cast<double>(b)) + static_cast<double>(c));
}

double multiply_add(double a, double b, double c) { return std::fma(a, b, c); }

// Box-Muller: the first eight uniforms give radii and the other eight give angles.
template <typename Real>
void fill_normal_block(Engine& engine, std::span<Real> block, Real mean, Real deviation) {
  constexpr std::size_t kPairs = kNormalBlock / 2;
  for (Real& value : block) {
    value = engine.unit<Real>();
  }
  for (std::size_t i = 0; i < kPairs; ++i) {
    const Real radius = std::sqrt(-2 * std::log(1 - block[i]));
    const Real angle = 2 * std::numbers::pi_v<Real> * block[i + kPairs];
    block[i] = multiply_add(radius * std::cos(angle), deviation, mean);
    block[i + kPairs] = multiply_add(radius * std::sin(angle), deviation, mean);
  }
}

template <typename Real>
void fill_normal_blocks(Engine& engine, std::span<Real> values, Real mean, Real deviation, bool discard_tail) {
  const std::size_t tail = values.size() % kNormalBlock;
  for (std::size_t start = 0; start < values.size() - tail; start += kNormalBlock) {
    fill_normal_block(engine, values.subspan(start, kNormalBlock), mean, deviation);
  }
  if (tail == 0) {
    return;
  }
  for (std::size_t i = 0; discard_tail && i < tail; ++i) {
    engine.unit<Real>();
  }
  fill_normal_block(engine, values.last(kNormalBlock), mean, deviation);
}

}  // namespace

int64_t paddlify_generator_bytes() { return sizeof(Engine); }

void paddlify_generator_seed(void* generator, uint64_t seed) { new (generator) Engine(seed); }

uint64_t paddlify_generator_initial_seed(const void* generator) {
  return static_cast<const Engine*>(generator)->seed();
}

int64_t paddlify_generator_state_bytes() { return kSavedStateBytes; }

void paddlify_generator_save(const void* generator, void* state) {
  const std::span<std::byte, kSavedStateBytes> bytes(static_cast<std::byte*>(state), kSavedStateBytes);
  static_cast<const Engine*>(generator)->save(bytes);
}

int32_t paddlify_generator_load(void* generator, const void* state) {
  const std::span<const std::byte, kSavedStateBytes> bytes(static_cast<const std::byte*>(state), kSavedStateBytes);
  return engine_at(generator).load(bytes) ? 1 : 0;
}

void paddlify_uniform(void* generator, void* out, int64_t count, int32_t width, double low, double high) {
  Engine& engine = engine_at(generator);
  fill(out, count, width, [&]<typename Real>(Real) {
    const auto first = static_cast<Real>(low);
    const auto last = static_cast<Real>(high);
    const Real value = multiply_add(engine.unit<Real>(), last - first, first);
    return value == last ? first : value;  // rounding may reach the excluded end
  });
}

void paddlify_bernoulli(void* generator, void* out, int64_t count, int32_t width, double probability) {
  Engine& engine = engine_at(generator);
  // Through an integer, because a branch here would be mispredicted half of the time.
  fill(out, count, width, [&](auto) { return static_cast<int>(engine.unit<double>() < probability); });
}

void paddlify_exponential(void* generator, void* out, int64_t count, int32_t width, double rate) {
  Engine& engine = engine_at(generator);
  fill(out, count, width, [&](auto) { return -1 / rate * std::log1p(-engine.unit<double>()); });
}

void paddlify_geometric(void* generator, void* out, int64_t count, int32_t width, double probability) {
  Engine& engine = engine_at(generator);
  const double log_failure = std::log1p(-probability);
  fill(out, count, width, [&](auto) { return std::ceil(std::log(engine.unit<double>()) / log_failure); });
}

void paddlify_cauchy(void* generator, void* out, int64_t count, int32_t width, double median, double scale) {
  Engine& engine = engine_at(generator);
  fill(out, count, width,
       [&](auto) { return multiply_add(std::tan(std::numbers::pi * (engine.unit<double>() - 0.5)), scale, median); });
}

void paddlify_log_normal(void* generator, void* out, int64_t count, int32_t width, double mean, double deviation) {
  Engine& engine = engine_at(generator);
  fill(out, count, width, [&](auto) { return std::exp(multiply_add(engine.normal(), deviation, mean)); });
}

void paddlify_normal_serial(void* generator, void* out, int64_t count, int32_t width, double mean, double deviation) {
  Engine& engine = engine_at(generator);
  fill(out, count, width, [&](auto) { return multiply_add(engine.normal(), deviation, mean); });
}

void paddlify_normal(void* generator, void* out, int64_t count, int32_t width, double mean, double deviation,
                     int32_t discard_tail) {
  if (std::cmp_less(count, kNormalBlock)) {
    paddlify_normal_serial(generator, out, count, width, mean, deviation);
    return;
  }
  visit_reals(out, count, width, [&]<typename Real>(std::span<Real> values) {
    fill_normal_blocks(engine_at(generator), values, static_cast<Real>(mean), static_cast<Real>(deviation),
                       discard_tail != 0);
  });
}

void paddlify_integers(void* generator, int64_t* out, int64_t count, int64_t base, uint64_t range, int32_t wide) {
  Engine& engine = engine_at(generator);
  for (int64_t& value : array_at<int64_t>(out, count)) {
    const uint64_t bits = wide != 0 ? engine.next64() : engine.next32();
    value = static_cast<int64_t>((range == 0 ? bits : bits % range) + static_cast<uint64_t>(base));
  }
}

void paddlify_permutation(void* generator, int64_t* out, int64_t count) {
  Engine& engine = engine_at(generator);
  const std::span<int64_t> order = array_at<int64_t>(out, count);
  std::iota(order.begin(), order.end(), int64_t{0});
  // Where 32 bits would be visibly biased, torch takes 64 and shuffles a growing prefix instead.
  if (order.size() >= std::numeric_limits<uint32_t>::max() / 20) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      std::swap(order[i], order[engine.next64() % (i + 1)]);
    }
    return;
  }
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    std::swap(order[i], order[i + (engine.next32() % (order.size() - i))]);
  }
}

void paddlify_bernoulli_each(void* generator, void* values, int64_t count, int32_t width) {
  Engine& engine = engine_at(generator);
  replace(values, count, width,
          [&]<typename Real>(Real probability) { return static_cast<int>(engine.unit<Real>() < probability); });
}

void paddlify_poisson_each(void* generator, void* values, int64_t count, int32_t width) {
  Engine& engine = engine_at(generator);
  replace(values, count, width, [&](double rate) { return paddlify::random::draw_poisson(engine, rate); });
}

void paddlify_gamma_each(void* generator, void* values, int64_t count, int32_t width) {
  Engine& engine = engine_at(generator);
  // Never zero, so that the logarithm of a sample is finite.
  replace(values, count, width, [&]<typename Real>(Real shape) {
    return std::max(static_cast<Real>(paddlify::random::draw_gamma(engine, shape)), std::numeric_limits<Real>::min());
  });
}

void paddlify_binomial_each(void* generator, void* values, int64_t count, int32_t width, const double* probabilities) {
  Engine& engine = engine_at(generator);
  const std::span<const double> chances(probabilities, static_cast<std::size_t>(count));
  std::size_t next = 0;
  replace(values, count, width,
          [&](double trials) { return paddlify::random::draw_binomial(engine, trials, chances[next++]); });
}
