#include "benchmarks/benchmark.hpp"
#include "pooling/paddlify_pooling.h"

namespace paddlify::testing {
namespace {

constexpr int64_t kStemWindow[] = {3, 3, 2, 2, 1, 1, 1, 1}, kHalvingWindow[] = {2, 2, 2, 2, 0, 0, 1, 1};

struct Planes {
  explicit Planes(const Backend& backend, paddlify_dtype extra_dtype)
      : input(backend.random(PADDLIFY_FLOAT32, {8, 64, 112, 112}, 0)),
        gradient(backend.empty(PADDLIFY_FLOAT32, input.sizes())),
        output(backend.empty(PADDLIFY_FLOAT32, {8, 64, 56, 56})),
        extra(backend.empty(extra_dtype, output.sizes())) {}

  Array input, gradient, output, extra;
};

const Benchmark max_pool("max_pool and its backward, 8 x 64 x 112 x 112", [](const Backend& backend) {
  return [&backend, planes = Planes(backend, PADDLIFY_INT64)] {
    const auto& [input, gradient, output, indices] = planes;
    const std::string error = KERNEL(backend, max_pool)(input, 2, +kStemWindow, output, indices);
    return error + KERNEL(backend, max_pool_backward)(output, indices, 2, +kStemWindow, gradient);
  };
});

const Benchmark lp_pool("lp_pool and its backward, 8 x 64 x 112 x 112", [](const Backend& backend) {
  return [&backend, planes = Planes(backend, PADDLIFY_FLOAT32)] {
    const auto& [input, gradient, output, slopes] = planes;
    const std::string error = KERNEL(backend, lp_pool)(input, 2, +kHalvingWindow, 2.0, output, slopes);
    return error + KERNEL(backend, lp_pool_backward)(output, input, slopes, 2, +kHalvingWindow, 2.0, gradient);
  };
});

}  // namespace
}  // namespace paddlify::testing
