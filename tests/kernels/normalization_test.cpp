#include "normalization/paddlify_normalization.h"
#include "support/fixture.hpp"

namespace paddlify::testing::normalization_tests {
namespace {

using Normalization = KernelTest;
ON_EVERY_BACKEND(Normalization);

constexpr const paddlify_tensor* kNone = nullptr;
constexpr double kEps = 0.01;

struct Problem {
  int64_t samples, channels, cells, groups;
  Values input, seeds, weights{}, biases{};
};

struct Results {
  Values output, input_gradient, weight_gradient, bias_gradient;
};

Results by_kernels(const Backend& backend, paddlify_dtype dtype, const Problem& problem) {
  const Sizes sizes{problem.samples, problem.channels, problem.cells}, each{problem.channels};
  const Array input = backend.array(dtype, sizes, problem.input), seeds = backend.array(dtype, sizes, problem.seeds);
  const Array weights = backend.array(dtype, {std::ssize(problem.weights)}, problem.weights);
  const Array biases = backend.array(dtype, {std::ssize(problem.biases)}, problem.biases);
  const paddlify_tensor* weight = problem.weights.empty() ? kNone : weights;
  const paddlify_tensor* bias = problem.biases.empty() ? kNone : biases;
  const Array statistics =
      backend.empty(dtype == PADDLIFY_FLOAT64 ? dtype : PADDLIFY_FLOAT32, {problem.samples * problem.groups, 2});
  const Array output = backend.empty(dtype, sizes), input_gradient = backend.empty(dtype, sizes);
  const Array weight_gradient = backend.empty(dtype, each), bias_gradient = backend.empty(dtype, each);
  const auto backward = [&](const paddlify_tensor* to_input, const paddlify_tensor* to_weight,
                            const paddlify_tensor* to_bias) {
    return KERNEL(backend, group_norm_backward)(input, weight, problem.channels, problem.cells, problem.groups,
                                                statistics, seeds, to_input, to_weight, to_bias);
  };
  EXPECT_EQ(KERNEL(backend, group_norm)(input, weight, problem.channels, problem.cells, problem.groups, statistics,
                                        bias, kEps, output),
            "");
  EXPECT_EQ(backward(input_gradient, kNone, bias_gradient), "");
  EXPECT_EQ(backward(kNone, weight_gradient, kNone), "");
  return {output.values(), input_gradient.values(), weight_gradient.values(), bias_gradient.values()};
}

// The input's gradient goes through the whole Jacobian of a row.
Results by_definition(const Problem& problem) {
  const int64_t count = std::ssize(problem.input), length = problem.channels / problem.groups * problem.cells;
  const double share = 1 / static_cast<double>(length);
  Results results{Values(count), Values(count), Values(problem.channels), Values(problem.channels)};
  for (int64_t start = 0; start < count; start += length) {
    double mean = 0, variance = kEps;
    for (int64_t at = start; at < start + length; ++at) mean += problem.input[at] * share;
    for (int64_t at = start; at < start + length; ++at) variance += std::pow(problem.input[at] - mean, 2) * share;
    const auto unit = [&](int64_t at) { return (problem.input[at] - mean) / std::sqrt(variance); };
    for (int64_t at = start; at < start + length; ++at) {
      const int64_t channel = at / problem.cells % problem.channels;
      const double weight = problem.weights.empty() ? 1 : problem.weights[channel];
      results.output[at] = unit(at) * weight + (problem.biases.empty() ? 0 : problem.biases[channel]);
      results.weight_gradient[channel] += problem.seeds[at] * unit(at);
      results.bias_gradient[channel] += problem.seeds[at];
      for (int64_t other = start; other < start + length; ++other) {
        const double slope = ((other == at ? 1 : 0) - share * (1 + unit(at) * unit(other))) / std::sqrt(variance);
        results.input_gradient[other] += problem.seeds[at] * weight * slope;
      }
    }
  }
  return results;
}

Problem random_problem(const Backend& backend, paddlify_dtype dtype, const Sizes& layout, bool affine) {
  const auto draw = [&](int64_t count, unsigned seed) { return backend.random(dtype, {count}, seed).values(); };
  const int64_t count = layout[0] * layout[1] * layout[2], parameters = affine ? layout[1] : 0;
  return {layout[0],      layout[1],      layout[2],           layout[3],
          draw(count, 1), draw(count, 2), draw(parameters, 3), draw(parameters, 4)};
}

TEST_P(Normalization, FollowsTheDefinition) {
  for (const paddlify_dtype dtype : backend.reals()) {
    for (const Sizes& layout :
         {Sizes{35, 19, 1, 1}, {3, 36, 1, 2}, {2, 6, 21, 3}, {13, 2, 3, 2}, {1, 2, 70, 1}, {0, 2, 3, 1}}) {
      for (const bool affine : {false, true}) {
        SCOPED_TRACE(::testing::Message() << layout[1] << " channels of " << layout[2] << ", dtype " << dtype);
        const Problem problem = random_problem(backend, dtype, layout, affine);
        const Results found = by_kernels(backend, dtype, problem), expected = by_definition(problem);
        const double tolerance = std::max({epsilon(dtype), dtype == PADDLIFY_FLOAT64 ? 1e-13 : 2e-6});
        EXPECT_TRUE(Near(found.output, expected.output, tolerance));
        EXPECT_TRUE(Near(found.input_gradient, expected.input_gradient, tolerance));
        EXPECT_TRUE(Near(found.weight_gradient, expected.weight_gradient, tolerance));
        EXPECT_TRUE(Near(found.bias_gradient, expected.bias_gradient, tolerance));
      }
    }
  }
}

TEST_P(Normalization, AFlatGroupGivesExactZeros) {
  const Problem problem{1, 1, 1301, 1, Values(1301, 1234.567), Values(1301)};
  EXPECT_TRUE(Near(by_kernels(backend, PADDLIFY_FLOAT32, problem).output, Values(1301), 0));
}

TEST_P(Normalization, ALargeMeanCostsNoPrecision) {
  const Problem problem{1, 4, 1, 1, {65535, 65537, 65535.5, 65536.5}, {1, 0, 0, 0}};
  EXPECT_TRUE(Near(by_kernels(backend, PADDLIFY_FLOAT32, problem).output, by_definition(problem).output, 1e-6));
}

TEST_P(Normalization, NorDoesAnOutlierThatComesFirst) {
  for (const double outlier : {4096.0, 0x1p62}) {
    Problem problem = random_problem(backend, PADDLIFY_FLOAT32, {1, 1, 600, 1}, false);
    problem.input[0] = outlier;
    EXPECT_TRUE(Near(by_kernels(backend, PADDLIFY_FLOAT32, problem).output, by_definition(problem).output, 2e-6));
  }
}

TEST_P(Normalization, AnInfinitySpoilsItsOwnGroupOnly) {
  const Problem problem{1, 2, 2, 2, {HUGE_VAL, 1, 3, 3}, Values(4)};
  EXPECT_TRUE(Near(by_kernels(backend, PADDLIFY_FLOAT32, problem).output, {NAN, NAN, 0, 0}, 0));
}

TEST_P(Normalization, ThreadsChangeNothing) {
  const Problem problem = random_problem(backend, PADDLIFY_FLOAT32, {70, 1100, 1, 1}, true);
  const Results shared = by_kernels(backend, PADDLIFY_FLOAT32, problem);
  backend.context.threads = 1;
  const Results alone = by_kernels(backend, PADDLIFY_FLOAT32, problem);
  EXPECT_EQ(shared.input_gradient, alone.input_gradient);
  EXPECT_EQ(shared.weight_gradient, alone.weight_gradient);
}

TEST_P(Normalization, RefusesBadArguments) {
  const Array x = backend.random(PADDLIFY_FLOAT32, {2, 3}, 0), statistics = backend.empty(PADDLIFY_FLOAT32, {2, 2});
  const auto forward = KERNEL(backend, group_norm);
  EXPECT_EQ(forward(x, kNone, 0, 1, 1, statistics, kNone, kEps, x), "channels and cells must be positive");
  EXPECT_EQ(forward(x, kNone, 3, 1, 2, statistics, kNone, kEps, x), "groups must divide the channels");
  EXPECT_EQ(forward(x, kNone, 4, 1, 1, statistics, kNone, kEps, x), "input is not a whole number of samples");
  EXPECT_EQ(forward(x, kNone, 3, 1, 1, statistics, x, kEps, x), "bias needs one element for each channel");
  EXPECT_EQ(forward(x, kNone, 3, 1, 3, statistics, kNone, kEps, x), "statistics has shape [2, 2], not [6, 2]");
  EXPECT_EQ(KERNEL(backend, group_norm_backward)(x, kNone, 3, 1, 1, statistics, x, statistics, kNone, kNone),
            "input_gradient has shape [2, 2], not [2, 3]");
}

}  // namespace
}  // namespace paddlify::testing::normalization_tests
