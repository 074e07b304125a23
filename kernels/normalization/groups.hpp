// Group normalisation. A row is one group of one sample, and lies in one run of memory.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"

namespace paddlify::kernels::normalization {

struct Grouping {
  Tensor input, weight, statistics;
  int64_t samples, channels, cells, groups;
};

struct Gradients {
  Tensor output, input, weight, bias;
};

// `V` is a number or a vector of them.
template <class Real>
struct Statistics {
  template <class V>
  PADDLIFY_PORTABLE V unit(V x) const {
    return (x - mean) * inverse_deviation;
  }
  // `pull` is the output's gradient times the weight. The two means are over the row: of it, and of it times `unit`.
  template <class V>
  PADDLIFY_PORTABLE V input_gradient(V x, V pull, Real mean_pull, Real mean_along) const {
    return (pull - mean_pull - (x - mean) * (inverse_deviation * mean_along)) * inverse_deviation;
  }

  Real mean, inverse_deviation;
};

template <class T>
struct Groups {
  using Real = Wide<T>;

  explicit Groups(const Grouping& given)
      : input(given.input.data<T>()),
        weight(given.weight.data<T>()),
        statistics(given.statistics.data<Statistics<Real>>()),
        channels(given.channels),
        cells(given.cells),
        groups(given.groups),
        rows(given.samples * groups),
        width(channels / groups),
        length(width * cells) {}

  PADDLIFY_PORTABLE Real weight_of(int64_t channel) const { return weight == nullptr ? 1 : widen(weight[channel]); }
  PADDLIFY_PORTABLE int64_t first_channel(int64_t row) const { return groups == 1 ? 0 : row % groups * width; }
  PADDLIFY_PORTABLE int64_t channel_at(int64_t element) const { return element / cells % channels; }

  // From the sums of the differences from a rough mean, and of their squares. So a large mean costs no precision, and a
  // flat row comes out as exact zeros.
  template <class Sum>
  PADDLIFY_PORTABLE Statistics<Real> refined(Real rough, Sum differences, Sum squares, Sum eps) const {
    const Sum share = 1 / static_cast<Sum>(length), shift = differences * share;
    const Sum variance = squares * share - shift * shift;
    return {static_cast<Real>(rough + shift), static_cast<Real>(1 / std::sqrt((variance < 0 ? 0 : variance) + eps))};
  }

  const T *input, *weight;
  Statistics<Real>* statistics;
  // A row has `width` channels and `length` elements.
  int64_t channels, cells, groups, rows, width, length;
};

// Each library defines these.
void forward(const Call& call, const Grouping& given, const Tensor& bias, double eps, const Tensor& output);
void backward(const Call& call, const Grouping& given, const Gradients& gradients);

template <Isa, class T>
void normalize_row(const Groups<T>& problem, int64_t row, const T* bias, double eps, T* output);

// Also adds the row's part of the other two gradients to `weight_sums` and `bias_sums`.
template <Isa, class T>
void pull_row(const Groups<T>& problem, int64_t row, const T* output_gradient, T* input_gradient, T* weight_sums,
              T* bias_sums);

}  // namespace paddlify::kernels::normalization
