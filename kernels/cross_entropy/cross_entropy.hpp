// Cross entropy against class numbers. A position is one cell of one sample, and has one target.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"
#include "cross_entropy/paddlify_cross_entropy.h"

namespace paddlify::kernels::cross_entropy {

struct Classification {
  Tensor input, target, weight, statistics;
  int64_t ignored;
  double smoothing;
  int64_t reduction;
};

template <class T>
struct CrossEntropy {
  using Real = Wide<T>;

  explicit CrossEntropy(const Classification& given)
      : input(given.input.data<T>()),
        weight(given.weight.data<T>()),
        target(given.target.data<int64_t>()),
        positions(given.target.count()),
        classes(given.input.size(1)),
        cells(positions == 0 ? 1 : positions / given.input.size(0)),
        ignored(given.ignored),
        reduction(given.reduction),
        peaks(given.statistics.data<Real>()),
        log_sums(peaks + positions),
        divisor(log_sums + positions),
        total_weight(divisor + 1),
        confidence(static_cast<Real>(1 - given.smoothing)),
        doubt(static_cast<Real>(given.smoothing / static_cast<double>(classes))) {}

  PADDLIFY_PORTABLE bool is_valid(int64_t position) const {
    return target[position] == ignored || (target[position] >= 0 && target[position] < classes);
  }
  // Where the position's first score is. The others follow `cells` apart.
  PADDLIFY_PORTABLE int64_t origin(int64_t position) const {
    return position / cells * classes * cells + position % cells;
  }
  PADDLIFY_PORTABLE Real score(int64_t position, int64_t label) const {
    return widen(input[origin(position) + label * cells]);
  }
  PADDLIFY_PORTABLE Real weight_of(int64_t label) const { return weight == nullptr ? 1 : widen(weight[label]); }
  // What the position adds to the divisor of a mean.
  PADDLIFY_PORTABLE Real share(int64_t position) const {
    return target[position] == ignored ? 0 : weight_of(target[position]);
  }

  // `spread` is the weighted sum of the scores less their peak, and is read only under smoothing.
  PADDLIFY_PORTABLE Real loss(int64_t position, const T* scores, Real spread) const {
    const int64_t label = target[position];
    if (label == ignored) return 0;
    const Real own = (log_sums[position] - (widen(scores[label * cells]) - peaks[position])) * weight_of(label);
    return doubt == 0 ? own : confidence * own + doubt * (*total_weight * log_sums[position] - spread);
  }

  // A score's gradient is `probability * all - weight * each`, less `own` at the target.
  struct Pulls {
    Real all, each, own;
  };
  PADDLIFY_PORTABLE Pulls pulls(int64_t position, const T* loss_gradient) const {
    if (target[position] == ignored) return {};
    const Real scale = widen(loss_gradient[reduction == PADDLIFY_EACH ? position : 0]) / *divisor;
    const Real own = scale * confidence * weight_of(target[position]), each = scale * doubt;
    return {own + each * *total_weight, each, own};
  }

  const T *input, *weight;
  const int64_t* target;
  int64_t positions, classes, cells, ignored, reduction;
  // The parts of `statistics`. A peak is a position's highest score, and is taken off before the exponentials.
  Real *peaks, *log_sums, *divisor, *total_weight;
  // The probability that smoothing leaves to the target, and the one that it gives to every class.
  Real confidence, doubt;
};

[[noreturn]] inline void refuse_target() { fail("target", "holds a class that is out of bounds"); }

// Each library defines these.
void forward(const Call& call, const Classification& given, const Tensor& loss);
void backward(const Call& call, const Classification& given, const Tensor& loss_gradient, const Tensor& input_gradient);

// The CPU works on at most so many neighbouring positions of one sample at a time.
constexpr int64_t kTile = 512;

// Fills the tile's peaks and log sums, and under smoothing its `spreads`.
template <Isa, class T>
void summarize_tile(const CrossEntropy<T>& problem, int64_t first, int64_t count, T* spreads);

// All of the gradient but the term at the target.
template <Isa, class T>
void pull_tile(const CrossEntropy<T>& problem, int64_t first, int64_t count, const T* all, const T* each,
               T* input_gradient);

}  // namespace paddlify::kernels::cross_entropy
