#include "activations/activations.hpp"
#include "common/vector_loops.hpp"

namespace paddlify::kernels::activations {
namespace {

using simd::Floats;

// What GELU multiplies x by, and the slope of that.
struct Gate {
  Floats share, slope;
};

// The normal distribution. The ratio of its tail to exp(-x^2 / 2) is a polynomial in t, fitted to 3e-7 of its value.
PADDLIFY_INLINE Gate normal_gate(Floats x) {
  const Floats bell = simd::exponential(-0.5F * x * x), t = 1 / (1 + 0.28F * (x < 0 ? -x : x));
  Floats ratio{};
#pragma GCC unroll 9
  for (const float term : {0.0243744004F, -0.0904392504F, 0.0831111308F, 0.0070494499F, 0.0618007439F, 0.0888487987F,
                           0.101657031F, 0.111906026F, 0.111691778F}) {
    ratio = (ratio + term) * t;
  }
  return {x < 0 ? bell * ratio : 1 - bell * ratio, 0.39894228F * bell};
}

// (1 + tanh(u)) / 2, as the sigmoid of 2u.
PADDLIFY_INLINE Gate tanh_gate(Floats x) {
  constexpr float kLinear = 1.5957691216F, kCubic = kLinear * 0.044715F;
  const Floats twice = x * (kLinear + kCubic * x * x), decay = simd::exponential(twice < 0 ? twice : -twice);
  const Floats larger = 1 / (1 + decay), smaller = decay * larger;
  return {twice < 0 ? smaller : larger, smaller * larger * (kLinear + 3 * kCubic * x * x)};
}

PADDLIFY_INLINE float largest_of(const float* row, float scale, int64_t seen) {
  Floats most = simd::splat(-HUGE_VALF);
  simd::each_vector<float>(0, seen, [&](int64_t at, int64_t count) {
    const Floats x = scale * simd::load_some(row + at, count, row[0]);
    most = x > most ? x : most;
  });
  return simd::across_lanes<float>(most, [](auto a, auto b) { return a > b ? a : b; });
}

}  // namespace

template <Isa>
[[gnu::flatten]] void gelu_of_range(Cells cells, bool by_tanh, int64_t begin, int64_t end) {
  simd::each_vector<float>(begin, end, [&](int64_t at, int64_t count) {
    const Floats x = simd::load_some(cells.input + at, count);
    const Gate gate = by_tanh ? tanh_gate(x) : normal_gate(x);
    const Floats result = cells.gradient == nullptr
                              ? x * gate.share
                              : simd::load_some(cells.gradient + at, count) * (gate.share + x * gate.slope);
    simd::store_some(cells.result + at, result, count);
  });
}

template <Isa>
[[gnu::flatten]] void softmax_of_row(Cells row, float scale, int64_t seen, int64_t width) {
  const float largest = largest_of(row.input, scale, seen);
  // Scaled in a pass of its own: fused with the subtraction, a large product would not cancel with itself.
  simd::each_vector<float>(0, seen, [&](int64_t at, int64_t count) {
    simd::store_some(row.result + at, scale * simd::load_some(row.input + at, count), count);
  });
  const simd::Sums sums = simd::sum_vectors<float>(seen, [&](int64_t at, int64_t count, Floats& total, Floats& pull) {
    const Floats weights = simd::exponential(simd::load_some(row.result + at, count, -HUGE_VALF) - largest);
    simd::store_some(row.result + at, weights, count);
    total += weights;
    pull += weights * simd::load_or(row.gradient, at, count, 0.0F);
  });
  const auto inverse = static_cast<float>(1 / sums.first), mean = static_cast<float>(sums.second / sums.first);
  simd::each_vector<float>(0, seen, [&](int64_t at, int64_t count) {
    const Floats share = simd::load_some(row.result + at, count) * inverse;
    const Floats result =
        row.gradient == nullptr ? share : share * (simd::load_some(row.gradient + at, count) - mean) * scale;
    simd::store_some(row.result + at, result, count);
  });
  for (int64_t at = seen; at < width; ++at) row.result[at] = 0;
}

template void gelu_of_range<kIsa>(Cells, bool, int64_t, int64_t);
template void softmax_of_row<kIsa>(Cells, float, int64_t, int64_t);

}  // namespace paddlify::kernels::activations
