#include <algorithm>
#include <random>

#include "support/fixture.hpp"
#include "suppression/paddlify_suppression.h"

namespace paddlify::testing::suppression_tests {
namespace {

using Suppression = KernelTest;
ON_EVERY_BACKEND(Suppression);

Values kept_by(const Backend& backend, paddlify_dtype dtype, const Values& boxes, const Values& scores,
               double threshold) {
  const int64_t count = std::ssize(scores);
  const Array kept = backend.empty(PADDLIFY_INT64, {count}), kept_count = backend.empty(PADDLIFY_INT64, {});
  EXPECT_EQ(KERNEL(backend, nms)(backend.array(dtype, {count, 4}, boxes), backend.array(dtype, {count}, scores),
                                 threshold, kept, kept_count),
            "");
  Values numbers = kept.values();
  numbers.resize(static_cast<std::size_t>(kept_count.values()[0]));
  return numbers;
}

// Takes the best box that is left, and strikes out those that it covers.
Values kept_by_definition(const Values& boxes, Values scores, double threshold) {
  const auto area = [](double width, double height) { return std::max(width, 0.0) * std::max(height, 0.0); };
  Values kept;
  while (true) {
    const auto best = std::max_element(scores.begin(), scores.end());
    if (best == scores.end() || *best == -HUGE_VAL) return kept;
    *best = -HUGE_VAL;
    kept.push_back(static_cast<double>(best - scores.begin()));
    const double* a = &boxes[4 * (best - scores.begin())];
    for (std::size_t other = 0; other < scores.size(); ++other) {
      const double* b = &boxes[4 * other];
      const double shared =
          area(std::min(a[2], b[2]) - std::max(a[0], b[0]), std::min(a[3], b[3]) - std::max(a[1], b[1]));
      if (shared > threshold * (area(a[2] - a[0], a[3] - a[1]) + area(b[2] - b[0], b[3] - b[1]) - shared)) {
        scores[other] = -HUGE_VAL;
      }
    }
  }
}

TEST_P(Suppression, KeepsWhatTorchvisionKeepsOfOddBoxes) {
  const Values boxes{0, 0, 2, 2, 0, 0, 2, 1, 5, 5, 5, 5, 5, 5, 5, 5, NAN, 0, 2, 2, 0, 0, 2, 2.1, 9, 9, 8, 8};
  const Values scores{0, -0.0, NAN, -HUGE_VAL, HUGE_VAL, -1, 3};
  for (const paddlify_dtype dtype : backend.reals()) {
    EXPECT_EQ(kept_by(backend, dtype, boxes, scores, 0.5), Values({2, 4, 6, 0, 1, 3}));
    EXPECT_EQ(kept_by(backend, dtype, boxes, scores, 0.49999999999), Values({2, 4, 6, 0, 3}));
    EXPECT_EQ(kept_by(backend, dtype, boxes, scores, -1), Values({2, 4, 3}));
    EXPECT_EQ(kept_by(backend, dtype, boxes, scores, NAN), Values({2, 4, 6, 0, 1, 5, 3}));
  }
}

TEST_P(Suppression, FollowsTheDefinition) {
  std::mt19937 engine(1);
  // Small whole numbers, which every dtype holds, and which give many ties.
  const auto below = [&](unsigned limit) { return static_cast<double>(engine() % limit); };
  for (const paddlify_dtype dtype : backend.reals()) {
    for (const int count : {0, 1, 17, 64, 65, 200}) {
      Values boxes, scores;
      for (int box = 0; box < count; ++box) {
        const double left = below(30), top = below(30);
        boxes.insert(boxes.end(), {left, top, left + below(16), top + below(16)});
        scores.push_back(below(40) - 20);
      }
      const double threshold = below(5) / 8;
      EXPECT_EQ(kept_by(backend, dtype, boxes, scores, threshold), kept_by_definition(boxes, scores, threshold));
    }
  }
}

TEST_P(Suppression, RefusesBadArguments) {
  const Array boxes = backend.random(PADDLIFY_FLOAT32, {3, 4}, 0), scores = backend.random(PADDLIFY_FLOAT32, {3}, 0);
  const Array kept = backend.empty(PADDLIFY_INT64, {3}), count = backend.empty(PADDLIFY_INT64, {});
  const auto nms = KERNEL(backend, nms);
  EXPECT_EQ(nms(scores, scores, 0.5, kept, count), "boxes has shape [3], not [3, 4]");
  EXPECT_EQ(nms(boxes, boxes, 0.5, kept, count), "scores has rank 2, not 1");
  EXPECT_EQ(nms(boxes, kept, 0.5, kept, count), "boxes has dtype float32, not int64");
  EXPECT_EQ(nms(boxes, scores, 0.5, count, count), "kept has shape [], not [3]");
  EXPECT_EQ(nms(boxes, scores, 0.5, kept, kept), "kept_count has rank 1, not 0");
}

}  // namespace
}  // namespace paddlify::testing::suppression_tests
