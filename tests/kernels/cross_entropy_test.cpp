#include <random>

#include "cross_entropy/paddlify_cross_entropy.h"
#include "support/fixture.hpp"

namespace paddlify::testing::cross_entropy_tests {
namespace {

using CrossEntropy = KernelTest;
ON_EVERY_BACKEND(CrossEntropy);

constexpr const paddlify_tensor* kNone = nullptr;
constexpr int64_t kIgnored = -100;

struct Problem {
  int64_t samples, classes, cells;
  Values scores, targets, weights{}, seeds{1};
  double smoothing = 0;
  int64_t reduction = PADDLIFY_MEAN;
};

struct Results {
  Values loss, gradient;
};

Results by_kernels(const Backend& backend, paddlify_dtype dtype, const Problem& problem) {
  const Sizes positions{problem.samples, problem.cells};
  const Sizes loss_sizes = problem.reduction == PADDLIFY_EACH ? positions : Sizes{};
  const Array input = backend.array(dtype, {problem.samples, problem.classes, problem.cells}, problem.scores);
  const Array target = backend.array(PADDLIFY_INT64, positions, problem.targets);
  const Array weights = backend.array(dtype, {std::ssize(problem.weights)}, problem.weights);
  const paddlify_tensor* weight = problem.weights.empty() ? kNone : weights;
  const Array statistics =
      backend.empty(dtype == PADDLIFY_FLOAT64 ? dtype : PADDLIFY_FLOAT32, {problem.samples * problem.cells + 1, 2});
  const Array loss = backend.empty(dtype, loss_sizes), gradient = backend.empty(dtype, input.sizes());
  EXPECT_EQ(KERNEL(backend, cross_entropy)(input, target, weight, kIgnored, problem.smoothing, problem.reduction,
                                           statistics, loss),
            "");
  EXPECT_EQ(
      KERNEL(backend, cross_entropy_backward)(input, target, weight, kIgnored, problem.smoothing, problem.reduction,
                                              statistics, backend.array(dtype, loss_sizes, problem.seeds), gradient),
      "");
  return {loss.values(), gradient.values()};
}

// The cross entropy against the smoothed and weighted distribution of each position, term by term.
Results by_definition(const Problem& problem) {
  const auto weight = [&](int64_t label) { return problem.weights.empty() ? 1 : problem.weights[label]; };
  double divisor = problem.reduction == PADDLIFY_MEAN ? 0 : 1;
  for (const double target : problem.targets) {
    if (problem.reduction == PADDLIFY_MEAN && target != kIgnored) divisor += weight(static_cast<int64_t>(target));
  }
  Results results{Values(problem.seeds.size()), Values(problem.scores.size())};
  for (int64_t position = 0; position < std::ssize(problem.targets); ++position) {
    const auto target = static_cast<int64_t>(problem.targets[position]);
    if (target == kIgnored) continue;
    const int64_t slot = problem.reduction == PADDLIFY_EACH ? position : 0;
    const auto at = [&](int64_t label) {
      return (position / problem.cells * problem.classes + label) * problem.cells + position % problem.cells;
    };
    const auto wanted = [&](int64_t label) {
      const double evenly = problem.smoothing / static_cast<double>(problem.classes);
      return weight(label) * (evenly + (label == target ? 1 - problem.smoothing : 0)) / divisor;
    };
    double exponentials = 0, mass = 0;
    for (int64_t label = 0; label < problem.classes; ++label) {
      exponentials += std::exp(problem.scores[at(label)]);
      mass += wanted(label);
    }
    for (int64_t label = 0; label < problem.classes; ++label) {
      const double probability = std::exp(problem.scores[at(label)]) / exponentials;
      results.loss[slot] -= wanted(label) * std::log(probability);
      results.gradient[at(label)] = problem.seeds[slot] * (probability * mass - wanted(label));
    }
  }
  return results;
}

// Every number is a multiple of 1/16 below 8, which all the dtypes hold.
Problem random_problem(std::mt19937& engine, int64_t samples, int64_t classes, int64_t cells, int64_t reduction) {
  const auto sixteenths = [&](int64_t count, int low, int high) {
    Values values(count);
    for (double& value : values) value = (low + static_cast<int>(engine() % (high - low))) / 16.0;
    return values;
  };
  Problem problem{samples, classes, cells, sixteenths(samples * classes * cells, -100, 100), {}};
  for (int64_t position = 0; position < samples * cells; ++position) {
    problem.targets.push_back(position % 5 == 3 ? kIgnored : static_cast<double>(engine() % classes));
  }
  problem.weights = sixteenths(engine() % 2 == 0 ? 0 : classes, 1, 32);
  problem.seeds = sixteenths(reduction == PADDLIFY_EACH ? samples * cells : 1, -16, 16);
  problem.smoothing = engine() % 2 == 0 ? 0 : 0.2;
  problem.reduction = reduction;
  return problem;
}

TEST_P(CrossEntropy, GivesTorchsNumbers) {
  const Problem problem{3, 3, 1, {1, 2, 3, 0.5, -1, 0, 4, 4, -2}, {2, kIgnored, 0}, {0.5, 1, 2}, {1}, 0.25};
  const Results found = by_kernels(backend, PADDLIFY_FLOAT64, problem);
  EXPECT_TRUE(Near(found.loss, {0.9439538183199999}, 1e-15));
  EXPECT_TRUE(Near(found.gradient,
                   {0.047855244105439315, 0.14205540425593832, -0.18991064836137767, 0, 0, 0, -0.03349837892488475,
                    0.09983495440844857, -0.0663365754835638},
                   1e-15));
}

TEST_P(CrossEntropy, FollowsTheDefinition) {
  std::mt19937 engine(1);
  for (const paddlify_dtype dtype : backend.reals()) {
    for (const Sizes& sizes : {Sizes{5, 1, 1}, {4, 37, 1}, {2, 1100, 1}, {2, 5, 19}, {1, 3, 1030}, {1, 260, 3}}) {
      for (const int64_t reduction : {PADDLIFY_EACH, PADDLIFY_MEAN, PADDLIFY_SUM}) {
        const Problem problem = random_problem(engine, sizes[0], sizes[1], sizes[2], reduction);
        const Results found = by_kernels(backend, dtype, problem), expected = by_definition(problem);
        const double tolerance = std::max(4 * epsilon(dtype), 1e-13);
        EXPECT_TRUE(Near(found.loss, expected.loss, tolerance)) << sizes[1] << " classes, dtype " << dtype;
        EXPECT_TRUE(Near(found.gradient, expected.gradient, tolerance)) << sizes[1] << " classes, dtype " << dtype;
      }
    }
  }
}

TEST_P(CrossEntropy, KeepsTheRelativePrecisionOfSmallProbabilities) {
  Problem problem{1, 201, 1, {0}, {0}};
  for (int label = 1; label < problem.classes; ++label) problem.scores.push_back(static_cast<float>(-20 - label / 3.0));
  const Values gradient = by_kernels(backend, PADDLIFY_FLOAT32, problem).gradient;
  for (int label = 1; label < problem.classes; ++label) {
    EXPECT_NEAR(gradient[label] / std::exp(problem.scores[label]), 1, 2 * epsilon(PADDLIFY_FLOAT32)) << label;
  }
}

TEST_P(CrossEntropy, HandlesScoresAtTheLimits) {
  for (const paddlify_dtype dtype : {PADDLIFY_FLOAT32, PADDLIFY_FLOAT64}) {
    const Values firsts{-HUGE_VAL, -HUGE_VAL, 0x1p100, NAN, HUGE_VAL}, seconds{3, 3, -0x1p100, 0, 0};
    Problem cells{1, 2, 5, firsts, {1, 0, 1, 1, 0}, {}, {1, 1, 1, 1, 1}, 0, PADDLIFY_EACH}, rows = cells;
    cells.scores.insert(cells.scores.end(), seconds.begin(), seconds.end());
    std::swap(rows.samples, rows.cells);
    rows.scores.clear();
    for (std::size_t at = 0; at < firsts.size(); ++at) rows.scores.insert(rows.scores.end(), {firsts[at], seconds[at]});
    const Results by_cell = by_kernels(backend, dtype, cells), by_row = by_kernels(backend, dtype, rows);
    EXPECT_TRUE(Near(by_cell.loss, {0, HUGE_VAL, 0x1p101, NAN, NAN}, 0));
    EXPECT_TRUE(Near(by_row.loss, by_cell.loss, 0));
    EXPECT_TRUE(Near(by_cell.gradient, {0, -1, 1, NAN, NAN, 0, 1, -1, NAN, NAN}, 0));
    EXPECT_TRUE(Near(by_row.gradient, {0, 0, -1, 1, 1, -1, NAN, NAN, NAN, NAN}, 0));
  }
}

TEST_P(CrossEntropy, TheMeanOfNothingIsNanWithoutAGradient) {
  const Results ignored = by_kernels(backend, PADDLIFY_FLOAT32, {1, 2, 1, {1, 2}, {kIgnored}});
  EXPECT_TRUE(Near(ignored.loss, {NAN}, 0));
  EXPECT_TRUE(Near(ignored.gradient, {0, 0}, 0));
  EXPECT_TRUE(Near(by_kernels(backend, PADDLIFY_FLOAT32, {0, 2, 1, {}, {}}).loss, {NAN}, 0));
}

TEST_P(CrossEntropy, ThreadsChangeNothing) {
  std::mt19937 engine(2);
  const Problem problem = random_problem(engine, 2, 20, 1100, PADDLIFY_MEAN);
  const Results shared = by_kernels(backend, PADDLIFY_FLOAT32, problem);
  backend.context.threads = 1;
  const Results alone = by_kernels(backend, PADDLIFY_FLOAT32, problem);
  EXPECT_EQ(shared.loss, alone.loss);
  EXPECT_TRUE(Near(shared.gradient, alone.gradient, 0));
}

TEST_P(CrossEntropy, RefusesBadArguments) {
  const Array x = backend.random(PADDLIFY_FLOAT32, {2, 3}, 0), loss = backend.empty(PADDLIFY_FLOAT32, {});
  const Array statistics = backend.random(PADDLIFY_FLOAT32, {3, 2}, 0);
  const auto labels = [&](const Values& values) { return backend.array(PADDLIFY_INT64, {std::ssize(values)}, values); };
  const Array target = labels({0, 1});
  const auto forward = KERNEL(backend, cross_entropy);
  for (const double label : {-1, 3}) {
    const Array bad = labels({0, label});
    EXPECT_EQ(forward(x, bad, kNone, kIgnored, 0.0, 1, statistics, loss), "target holds a class that is out of bounds");
    EXPECT_EQ(KERNEL(backend, cross_entropy_backward)(x, bad, kNone, kIgnored, 0.0, 1, statistics, loss, x),
              "target holds a class that is out of bounds");
  }
  EXPECT_EQ(forward(loss, target, kNone, kIgnored, 0.0, 1, statistics, loss),
            "input needs an axis of samples, and at least one class");
  EXPECT_EQ(forward(x, labels({0}), kNone, kIgnored, 0.0, 1, statistics, loss), "target does not fit the input");
  EXPECT_EQ(forward(x, target, x, kIgnored, 0.0, 1, statistics, loss), "weight has shape [2, 3], not [3]");
  EXPECT_EQ(forward(x, target, kNone, kIgnored, 1.5, 1, statistics, loss), "smoothing must lie in [0, 1]");
  EXPECT_EQ(forward(x, target, kNone, kIgnored, 0.0, 3, statistics, loss), "reduction is unknown");
  EXPECT_EQ(forward(x, target, kNone, kIgnored, 0.0, 1, x, loss), "statistics has shape [2, 3], not [3, 2]");
  EXPECT_EQ(forward(x, target, kNone, kIgnored, 0.0, 0, statistics, loss), "loss has shape [], not [2]");
}

}  // namespace
}  // namespace paddlify::testing::cross_entropy_tests
