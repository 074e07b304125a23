#include "benchmarks/benchmark.hpp"
#include "suppression/paddlify_suppression.h"

namespace paddlify::testing {
namespace {

constexpr int64_t kBoxes = 5000;

const Benchmark nms("nms, 5000 scattered boxes", [](const Backend& backend) {
  const Array boxes = backend.random(PADDLIFY_FLOAT32, {kBoxes, 4}, 0, 0, 600);
  Values corners = boxes.values();
  for (std::size_t at = 0; at < corners.size(); ++at) {
    if (at % 4 >= 2) corners[at] = corners[at - 2] + 20 + corners[at] * 0.3;
  }
  boxes.assign(corners);
  const Array scores = backend.random(PADDLIFY_FLOAT32, {kBoxes}, 1);
  const Array kept = backend.empty(PADDLIFY_INT64, {kBoxes}), count = backend.empty(PADDLIFY_INT64, {});
  return [=, &backend] { return KERNEL(backend, nms)(boxes, scores, 0.7, kept, count); };
});

}  // namespace
}  // namespace paddlify::testing
