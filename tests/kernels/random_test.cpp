// The kernels against the C++ standard's Mersenne Twister and against the moments of each distribution.
// Agreement with torch itself is checked by the parity cases.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "random/paddlify_random.h"

namespace {

class Generator {
 public:
  explicit Generator(uint64_t seed) : memory_(static_cast<std::size_t>(paddlify_generator_bytes()) / 8) {
    paddlify_generator_seed(get(), seed);
  }

  void* get() { return memory_.data(); }

  std::vector<int64_t> words(int64_t count) {
    std::vector<int64_t> drawn(static_cast<std::size_t>(count));
    paddlify_integers(get(), drawn.data(), count, 0, 0, 0);
    return drawn;
  }

  std::vector<std::byte> state() {
    std::vector<std::byte> bytes(static_cast<std::size_t>(paddlify_generator_state_bytes()));
    paddlify_generator_save(get(), bytes.data());
    return bytes;
  }

 private:
  std::vector<uint64_t> memory_;
};

constexpr int64_t kSamples = 40000;

void expect_moments(const std::vector<double>& values, double mean, double variance) {
  const auto count = static_cast<double>(values.size());
  const double average = std::reduce(values.begin(), values.end()) / count;
  const double square = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0) / count;
  EXPECT_NEAR(average, mean, 5 * std::sqrt(variance / count));
  EXPECT_NEAR(square - (average * average), variance, 0.1 * variance);
}

TEST(RandomStream, IsTheStandardMersenneTwisterOnTheLowSeedBits) {
  for (const uint64_t seed : {0ULL, 42ULL, 0xFFFFFFFFULL, 0x123456789ABCULL}) {
    Generator generator(seed);
    std::mt19937 reference(static_cast<uint32_t>(seed));
    EXPECT_EQ(paddlify_generator_initial_seed(generator.get()), seed);
    for (const int64_t word : generator.words(2000)) {
      ASSERT_EQ(static_cast<uint64_t>(word), reference());
    }
  }
}

TEST(RandomStream, ResumesFromAStateSavedAnywhereAroundATwist) {
  for (const int64_t used : {0, 1, 623, 624, 625, 1248}) {
    Generator original(7);
    original.words(used);
    Generator copy(8);
    ASSERT_EQ(paddlify_generator_load(copy.get(), original.state().data()), 1);
    EXPECT_EQ(copy.state(), original.state());
    EXPECT_EQ(copy.words(700), original.words(700));
  }
}

TEST(RandomStream, StateHoldsTheSpareNormal) {
  Generator original(1);
  Generator copy(2);
  double expected = 0;
  double found = 0;
  paddlify_normal_serial(original.get(), &expected, 1, 8, 0, 1);
  ASSERT_EQ(paddlify_generator_load(copy.get(), original.state().data()), 1);
  paddlify_normal_serial(original.get(), &expected, 1, 8, 0, 1);
  paddlify_normal_serial(copy.get(), &found, 1, 8, 0, 1);
  EXPECT_EQ(found, expected);
}

TEST(RandomStream, RefusesAnInvalidStateAndKeepsItsOwn) {
  Generator generator(3);
  const std::vector<std::byte> before = generator.state();
  for (const std::byte filler : {std::byte{0}, std::byte{0x7F}, std::byte{0xFF}}) {
    const std::vector<std::byte> junk(before.size(), filler);
    EXPECT_EQ(paddlify_generator_load(generator.get(), junk.data()), 0);
    EXPECT_EQ(generator.state(), before);
  }
}

TEST(RandomFill, NormalWritesEveryCellAndNoOther) {
  constexpr float kUntouched = 1e9F;
  Generator generator(4);
  for (int64_t count = 0; count < 50; ++count) {
    std::vector<float> cells(static_cast<std::size_t>(count) + 2, kUntouched);
    paddlify_normal(generator.get(), &cells[1], count, 4, 0, 1, 1);
    EXPECT_EQ(cells.front(), kUntouched);
    EXPECT_EQ(cells.back(), kUntouched);
    EXPECT_EQ(std::ranges::count(cells, kUntouched), 2);
  }
}

TEST(RandomFill, UniformNeverReachesItsUpperBound) {
  Generator generator(5);
  std::vector<float> values(1000);
  const float high = std::nextafter(1.0F, 2.0F);
  paddlify_uniform(generator.get(), values.data(), 1000, 4, 1, high);
  EXPECT_EQ(std::ranges::count(values, 1.0F), 1000);
}

TEST(RandomFill, PermutationHoldsEachIndexOnce) {
  Generator generator(6);
  std::vector<int64_t> order(500);
  std::vector<int64_t> sorted(500);
  std::iota(sorted.begin(), sorted.end(), 0);
  paddlify_permutation(generator.get(), order.data(), 500);
  EXPECT_NE(order, sorted);
  EXPECT_TRUE(std::ranges::is_permutation(order, sorted));
}

TEST(RandomFill, ScalarDistributionsHaveTheirMoments) {
  Generator generator(9);
  std::vector<double> values(kSamples);
  paddlify_uniform(generator.get(), values.data(), kSamples, 8, -1, 5);
  expect_moments(values, 2, 3);
  paddlify_normal(generator.get(), values.data(), kSamples, 8, 3, 2, 1);
  expect_moments(values, 3, 4);
  paddlify_bernoulli(generator.get(), values.data(), kSamples, 8, 0.2);
  expect_moments(values, 0.2, 0.16);
  paddlify_exponential(generator.get(), values.data(), kSamples, 8, 2);
  expect_moments(values, 0.5, 0.25);
  paddlify_geometric(generator.get(), values.data(), kSamples, 8, 0.25);
  expect_moments(values, 4, 12);
}

TEST(RandomRejection, SamplersHaveTheirMomentsOnBothSidesOfEachThreshold) {
  Generator generator(10);
  for (const double parameter : {0.5, 3.0, 12.0, 400.0}) {
    std::vector<double> values(kSamples, parameter);
    paddlify_gamma_each(generator.get(), values.data(), kSamples, 8);
    expect_moments(values, parameter, parameter);
    values.assign(kSamples, parameter);
    paddlify_poisson_each(generator.get(), values.data(), kSamples, 8);
    expect_moments(values, parameter, parameter);
  }
  for (const double chance : {0.02, 0.4, 0.7, 0.97}) {
    std::vector<double> values(kSamples, 100);
    const std::vector<double> chances(kSamples, chance);
    paddlify_binomial_each(generator.get(), values.data(), kSamples, 8, chances.data());
    expect_moments(values, 100 * chance, 100 * chance * (1 - chance));
  }
}

TEST(RandomRejection, SamplersReturnOnNotANumber) {
  Generator generator(11);
  double value = std::nan("");
  const double chance = 0.3;
  paddlify_gamma_each(generator.get(), &value, 1, 8);
  paddlify_poisson_each(generator.get(), &value, 1, 8);
  paddlify_binomial_each(generator.get(), &value, 1, 8, &chance);
  EXPECT_TRUE(std::isnan(value));
}

}  // namespace
