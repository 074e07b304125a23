#include <array>
#include <random>

#include "pooling/paddlify_pooling.h"
#include "support/fixture.hpp"

namespace paddlify::testing::pooling_tests {
namespace {

using Pooling = KernelTest;
ON_EVERY_BACKEND(Pooling);

constexpr double kInfinity = INFINITY, kNan = NAN;

// A pooling with, for each window, the positions of its cells in a plane.
struct Layout {
  Sizes input, output, window;
  std::vector<Sizes> cells{{0}};
  int64_t rank = 0, planes = 0, plane_cells = 1, kernel_cells = 1;

  // Returns false if some window has no cell.
  bool add_axis(int64_t size, const std::array<int64_t, 4>& settings, bool round_up) {
    const auto [kernel, stride, padding, dilation] = settings;
    const int64_t slack = round_up ? stride - 1 : 0;
    std::vector<Sizes> taps;
    for (int64_t start = -padding; start < size && start + (kernel - 1) * dilation < size + padding + slack;
         start += stride) {
      taps.emplace_back();
      for (int64_t at = start; at < start + kernel * dilation; at += dilation) {
        if (at >= 0 && at < size) taps.back().push_back(at);
      }
      if (taps.back().empty()) return false;
    }
    std::vector<Sizes> joined;
    for (const Sizes& outer : cells) {
      for (const Sizes& inner : taps) {
        joined.emplace_back();
        for (const int64_t a : outer) {
          for (const int64_t b : inner) joined.back().push_back(a * size + b);
        }
      }
    }
    for (int64_t kind = 0; kind < 4; ++kind) window[kind * rank + std::ssize(input) - 1] = settings[kind];
    cells = joined;
    input.push_back(size);
    output.push_back(std::ssize(taps));
    plane_cells *= size;
    kernel_cells *= kernel;
    return !taps.empty();
  }
};

Layout random_layout(std::mt19937& engine, bool plain) {
  const auto pick = [&](int64_t low, int64_t high) { return low + static_cast<int64_t>(engine() % (high - low + 1)); };
  while (true) {
    Layout layout;
    layout.rank = pick(1, 3);
    layout.planes = pick(1, 3);
    layout.input = layout.output = {layout.planes};
    layout.window.resize(4 * layout.rank);
    const bool round_up = pick(0, 1) == 1;
    bool valid = true;
    for (int64_t axis = 1; axis <= layout.rank && valid; ++axis) {
      const bool last = axis == layout.rank;
      const int64_t kernel = pick(1, last && pick(0, 3) == 0 ? 20 : 3);
      const int64_t padding = plain ? 0 : pick(0, kernel / 2), dilation = plain ? 1 : std::max<int64_t>(pick(0, 3), 1);
      valid = layout.add_axis(pick(1, last ? 70 : 5), {kernel, pick(1, last ? 6 : 2), padding, dilation}, round_up);
    }
    if (valid) return layout;
  }
}

TEST_P(Pooling, MaximumFollowsTorchOnNanTiesAndMinusInfinity) {
  const Sizes window = {3, 2, 1, 1};
  const Array input = backend.array(PADDLIFY_FLOAT32, {1, 8}, {-kInfinity, -kInfinity, 2, 2, kNan, kNan, 1, 5});
  const Array output = backend.empty(PADDLIFY_FLOAT32, {1, 5}), indices = backend.empty(PADDLIFY_INT64, {1, 5});
  ASSERT_EQ(KERNEL(backend, max_pool)(input, 1, window.data(), output, indices), "");
  EXPECT_TRUE(Near(output.values(), {-kInfinity, 2, kNan, kNan, 5}, 0));
  EXPECT_EQ(indices.values(), (Values{0, 2, 5, 5, 7}));
}

TEST_P(Pooling, MaximaAndGradientsMatchADirectSearch) {
  std::mt19937 engine(1);
  for (unsigned trial = 0; trial < 240; ++trial) {
    SCOPED_TRACE(trial);
    const paddlify_dtype dtype = backend.reals()[trial % backend.reals().size()];
    const Layout layout = random_layout(engine, false);
    Values x(layout.planes * layout.plane_cells);
    const unsigned oddity = engine() % 3;
    for (double& value : x) {
      value = static_cast<double>(engine() % 16);
      if (oddity == 1 && engine() % 8 != 0) value = -kInfinity;
      if (oddity == 2 && engine() % 16 == 0) value = kNan;
    }
    Values maxima, positions, gradients, sums(x.size());
    for (int64_t start = 0; start < std::ssize(x); start += layout.plane_cells) {
      for (const Sizes& cells : layout.cells) {
        int64_t best = cells[0];
        for (const int64_t cell : cells) {
          if (x[start + cell] > x[start + best] || std::isnan(x[start + cell])) best = cell;
        }
        maxima.push_back(x[start + best]);
        positions.push_back(static_cast<double>(best));
        sums[start + best] += gradients.emplace_back(static_cast<double>(engine() % 5) - 2);
      }
    }
    const Array input = backend.array(dtype, layout.input, x), indices = backend.empty(PADDLIFY_INT64, layout.output);
    for (const paddlify_tensor* wanted : std::array<const paddlify_tensor*, 2>{nullptr, indices}) {
      const Array output = backend.empty(dtype, layout.output);
      ASSERT_EQ(KERNEL(backend, max_pool)(input, layout.rank, layout.window.data(), output, wanted), "");
      ASSERT_TRUE(Near(output.values(), maxima, 0));
    }
    ASSERT_EQ(indices.values(), positions);
    const Array arriving = backend.array(dtype, layout.output, gradients), found = backend.empty(dtype, layout.input);
    ASSERT_EQ(KERNEL(backend, max_pool_backward)(arriving, indices, layout.rank, layout.window.data(), found), "");
    ASSERT_TRUE(Near(found.values(), sums, 0));
  }
}

TEST_P(Pooling, PowerMeansAndGradientsMatchTheFormula) {
  std::mt19937 engine(2);
  for (unsigned trial = 0; trial < 140; ++trial) {
    SCOPED_TRACE(trial);
    const paddlify_dtype dtype = backend.reals()[trial % backend.reals().size()];
    const double power = std::array{2.0, 1.0, 3.0, 4.0, 1.5, 5.0, -2.0}[trial % 7];
    const Layout layout = random_layout(engine, true);
    const Array input = backend.random(dtype, layout.input, trial, 0.25, 2);
    const Array arriving = backend.random(dtype, layout.output, trial + 1, 0, 1);
    const Values x = input.values(), gradients = arriving.values();
    Values norms, sums(x.size());
    for (int64_t start = 0; start < std::ssize(x); start += layout.plane_cells) {
      for (const Sizes& cells : layout.cells) {
        const double scale = static_cast<double>(layout.kernel_cells) / static_cast<double>(cells.size());
        double sum = 0;
        for (const int64_t cell : cells) sum += std::pow(x[start + cell], power);
        const double gradient = gradients[norms.size()], norm = norms.emplace_back(std::pow(sum * scale, 1 / power));
        for (const int64_t cell : cells) {
          sums[start + cell] += gradient * scale * std::pow(x[start + cell] / norm, power - 1);
        }
      }
    }
    const Array output = backend.empty(dtype, layout.output), found = backend.empty(dtype, layout.input);
    const Array slopes = backend.empty(dtype == PADDLIFY_FLOAT64 ? dtype : PADDLIFY_FLOAT32, layout.output);
    const int64_t* window = layout.window.data();
    const double tolerance = epsilon(dtype) * (epsilon(dtype) > 1e-4 ? 1 : 16);
    ASSERT_EQ(KERNEL(backend, lp_pool)(input, layout.rank, window, power, output, slopes), "");
    ASSERT_TRUE(Near(output.values(), norms, tolerance));
    ASSERT_EQ(KERNEL(backend, lp_pool_backward)(arriving, input, slopes, layout.rank, window, power, found), "");
    ASSERT_TRUE(Near(found.values(), sums, tolerance));
  }
}

TEST_P(Pooling, AWindowOfZerosHasNoGradient) {
  const Sizes window = {2, 2, 0, 1};
  const Array input = backend.array(PADDLIFY_FLOAT64, {4}, {0, 0, 0, 4}), found = backend.empty(PADDLIFY_FLOAT64, {4});
  const Array output = backend.empty(PADDLIFY_FLOAT64, {2}), slopes = backend.empty(PADDLIFY_FLOAT64, {2});
  const Array arriving = backend.array(PADDLIFY_FLOAT64, {2}, {kInfinity, 1});
  for (const double power : {2.0, 2.5}) {
    ASSERT_EQ(KERNEL(backend, lp_pool)(input, 1, window.data(), power, output, slopes), "");
    EXPECT_TRUE(Near(output.values(), {0, 4}, 1e-15));
    ASSERT_EQ(KERNEL(backend, lp_pool_backward)(arriving, input, slopes, 1, window.data(), power, found), "");
    EXPECT_TRUE(Near(found.values(), {0, 0, 0, 1}, 1e-15));
  }
}

TEST_P(Pooling, ThreadsDoNotChangeTheResult) {
  const Sizes window = {3, 3, 2, 2, 0, 0, 1, 1}, pooled = {37, 30, 31};
  const Array input = backend.random(PADDLIFY_FLOAT32, {37, 61, 63}, 3);
  const auto results = [&](int64_t threads) {
    backend.context.threads = threads;
    const Array maxima = backend.empty(PADDLIFY_FLOAT32, pooled), norms = backend.empty(PADDLIFY_FLOAT32, pooled);
    const Array indices = backend.empty(PADDLIFY_INT64, pooled),
                spread = backend.empty(PADDLIFY_FLOAT32, input.sizes());
    EXPECT_EQ(KERNEL(backend, max_pool)(input, 2, window.data(), maxima, indices), "");
    EXPECT_EQ(KERNEL(backend, max_pool_backward)(maxima, indices, 2, window.data(), spread), "");
    EXPECT_EQ(KERNEL(backend, lp_pool)(input, 2, window.data(), 2.0, norms, nullptr), "");
    return std::array{maxima.values(), indices.values(), spread.values(), norms.values()};
  };
  EXPECT_TRUE(results(1) == results(3));
}

TEST_P(Pooling, RefusesWhatDoesNotFit) {
  const Array input = backend.random(PADDLIFY_FLOAT32, {2, 4}, 4), output = backend.empty(PADDLIFY_FLOAT32, {2, 2});
  const auto maximum = [&](const Array& from, const Sizes& window, const Array& to) {
    return KERNEL(backend, max_pool)(from, 1, window.data(), to, nullptr);
  };
  const auto shaped = [&](const Sizes& sizes) { return backend.empty(PADDLIFY_FLOAT32, sizes); };
  const Sizes halving = {2, 2, 0, 1};
  EXPECT_EQ(maximum(shaped({0, 4}), halving, shaped({0, 2})), "");
  EXPECT_EQ(maximum(input, halving, shaped({2, 3})), "the output does not have as many windows as fit the input");
  EXPECT_EQ(maximum(input, halving, shaped({3, 2})), "output has other planes than the input");
  EXPECT_EQ(maximum(input, halving, shaped({4})), "output has rank 1, not 2");
  EXPECT_EQ(maximum(input, halving, backend.empty(PADDLIFY_FLOAT64, {2, 2})), "output has dtype float64, not float32");
  EXPECT_EQ(maximum(input, {2, 0, 0, 1}, output), "the window needs a positive size, stride and dilation");
  EXPECT_EQ(maximum(input, {2, 2, 2, 1}, output), "the padding must be at most half the kernel size");
  EXPECT_EQ(maximum(input, {2, 1, 1, 5}, shaped({2, 1})), "a dilated window covers nothing but padding");
  EXPECT_EQ(maximum(backend.empty(PADDLIFY_INT32, {4}), halving, backend.empty(PADDLIFY_INT32, {2})),
            "input has a dtype that this kernel does not take on this device");
  EXPECT_EQ(KERNEL(backend, lp_pool)(input, 1, halving.data(), 0.0, output, nullptr),
            "the power must be finite and not zero");
  EXPECT_EQ(KERNEL(backend, lp_pool)(input, 1, halving.data(), 2.0, output, input),
            "slopes has shape [2, 4], not [2, 2]");
}

TEST_P(Pooling, MemoryOfAnotherDeviceIsNeverRead) {
  const Sizes window = {2, 2, 0, 1};
  const int64_t other = backend.runs_cuda_code() ? PADDLIFY_HOST : 0;
  const paddlify_tensor input{&backend, PADDLIFY_FLOAT32, other, 1, {1 << 30}};
  const paddlify_tensor output{&backend, PADDLIFY_FLOAT32, other, 1, {1 << 29}};
  EXPECT_EQ(KERNEL(backend, max_pool)(&input, 1, window.data(), &output, nullptr), "input is on another device");
  backend.context.device = other;
  EXPECT_EQ(KERNEL(backend, max_pool)(&input, 1, window.data(), &output, nullptr),
            other == 0 ? "the CPU library cannot read GPU memory" : "the CUDA library cannot read host memory");
}

TEST_P(Pooling, AnIndexOutsideThePlaneIsNeverFollowed) {
  const Sizes window = {1, 1, 0, 1}, sizes = {8, 20000};
  const Array gradient = backend.random(PADDLIFY_FLOAT32, sizes, 5), result = backend.empty(PADDLIFY_FLOAT32, sizes);
  const Array indices = backend.random(PADDLIFY_INT64, sizes, 6, 20000, 1e9);
  // A GPU thread only compares indices with its own cell.
  EXPECT_EQ(KERNEL(backend, max_pool_backward)(gradient, indices, 1, window.data(), result),
            backend.runs_cuda_code() ? "" : "indices point outside the plane");
}

}  // namespace
}  // namespace paddlify::testing::pooling_tests
