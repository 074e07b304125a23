#include "common/folds.cuh"
#include "normalization/groups.hpp"

namespace paddlify::kernels::normalization {
namespace {

template <class T>
void forward_as(const Call& call, Groups<T> problem, const T* bias, Wide<T> eps, T* output) {
  using Real = Wide<T>;
  using Sums = device::Sums<Real>;
  const int64_t length = problem.length;
  device::fold_rows<Sums>(
      call, problem.rows, length, false,
      [=] PADDLIFY_DEVICE(int64_t row, int64_t at) {
        return Sums{widen(problem.input[row * length + at]), 0};
      },
      [=] PADDLIFY_DEVICE(int64_t row, Sums sums) {
        problem.statistics[row].mean = sums.first / static_cast<Real>(length);
      });
  device::fold_rows<Sums>(
      call, problem.rows, length, false,
      [=] PADDLIFY_DEVICE(int64_t row, int64_t at) {
        const Real difference = widen(problem.input[row * length + at]) - problem.statistics[row].mean;
        return Sums{difference, difference * difference};
      },
      [=] PADDLIFY_DEVICE(int64_t row, Sums sums) {
        problem.statistics[row] = problem.refined(problem.statistics[row].mean, sums.first, sums.second, eps);
      });
  device::for_each(call, problem.rows * length, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t channel = problem.channel_at(at);
    const Real unit = problem.statistics[at / length].unit(widen(problem.input[at]));
    output[at] = narrow<T>(unit * problem.weight_of(channel) + (bias == nullptr ? 0 : widen(bias[channel])));
  });
}

template <class T>
void pull_input(const Call& call, Groups<T> problem, const T* gradient, T* result) {
  using Real = Wide<T>;
  using Sums = device::Sums<Real>;
  const int64_t length = problem.length;
  const device::Scratch<Sums> scratch(call, problem.rows);
  Sums* means = scratch.data();
  device::fold_rows<Sums>(
      call, problem.rows, length, false,
      [=] PADDLIFY_DEVICE(int64_t row, int64_t place) {
        const int64_t at = row * length + place;
        const Real pull = widen(gradient[at]) * problem.weight_of(problem.channel_at(at));
        return Sums{pull, pull * problem.statistics[row].unit(widen(problem.input[at]))};
      },
      [=] PADDLIFY_DEVICE(int64_t row, Sums sums) {
        means[row] = {sums.first / static_cast<Real>(length), sums.second / static_cast<Real>(length)};
      });
  device::for_each(call, problem.rows * length, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t row = at / length;
    const Real pull = widen(gradient[at]) * problem.weight_of(problem.channel_at(at));
    result[at] = narrow<T>(
        problem.statistics[row].input_gradient(widen(problem.input[at]), pull, means[row].first, means[row].second));
  });
}

template <class T>
void pull_parameters(const Call& call, Groups<T> problem, const T* gradient, T* weight_gradient, T* bias_gradient) {
  using Sums = device::Sums<Wide<T>>;
  const int64_t cells = problem.cells;
  device::fold_rows<Sums>(
      call, problem.channels, problem.rows / problem.groups * cells, cells == 1,
      [=] PADDLIFY_DEVICE(int64_t channel, int64_t place) {
        const int64_t at = (place / cells * problem.channels + channel) * cells + place % cells;
        const Wide<T> plain = widen(gradient[at]);
        return Sums{plain * problem.statistics[at / problem.length].unit(widen(problem.input[at])), plain};
      },
      [=] PADDLIFY_DEVICE(int64_t channel, Sums sums) {
        if (weight_gradient != nullptr) weight_gradient[channel] = narrow<T>(sums.first);
        if (bias_gradient != nullptr) bias_gradient[channel] = narrow<T>(sums.second);
      });
}

}  // namespace

void forward(const Call& call, const Grouping& given, const Tensor& bias, double eps, const Tensor& output) {
  with_real_or_half(given.input, [&]<class T>(T) {
    forward_as<T>(call, Groups<T>(given), bias.data<T>(), static_cast<Wide<T>>(eps), output.data<T>());
  });
}

void backward(const Call& call, const Grouping& given, const Gradients& gradients) {
  with_real_or_half(given.input, [&]<class T>(T) {
    const Groups<T> problem(given);
    const T* gradient = gradients.output.data<T>();
    if (gradients.input) pull_input(call, problem, gradient, gradients.input.data<T>());
    if (gradients.weight || gradients.bias) {
      pull_parameters(call, problem, gradient, gradients.weight.data<T>(), gradients.bias.data<T>());
    }
  });
}

}  // namespace paddlify::kernels::normalization
