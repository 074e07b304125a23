#include "common/folds.cuh"
#include "cross_entropy/cross_entropy.hpp"

namespace paddlify::kernels::cross_entropy {
namespace {

using device::Sums;

// NaN may be lost here, since it shows in the sum of the exponentials.
template <class Real>
struct Peak {
  PADDLIFY_PORTABLE Peak joined(Peak other) const { return {other.value > value ? other.value : value}; }

  Real value = -INFINITY;
};

template <class T>
void check_targets(const Call& call, CrossEntropy<T> problem) {
  const device::Scratch<int> scratch(call, 1);
  int* faulty = scratch.data();
  device::fill_with_zeros(call, faulty, sizeof(int));
  device::for_each(call, problem.positions, [=] PADDLIFY_DEVICE(int64_t position) {
    if (!problem.is_valid(position)) *faulty = 1;
  });
  if (device::read(call, faulty) != 0) refuse_target();
}

template <class T>
void forward_as(const Call& call, CrossEntropy<T> problem, T* loss) {
  using Real = Wide<T>;
  check_targets(call, problem);
  device::fold_rows<Sums<Real>>(
      call, 1, problem.classes, false,
      [=] PADDLIFY_DEVICE(int64_t, int64_t label) {
        return Sums<Real>{problem.weight_of(label), 0};
      },
      [=] PADDLIFY_DEVICE(int64_t, Sums<Real> sums) { *problem.total_weight = sums.first; });
  device::fold_rows<Peak<Real>>(
      call, problem.positions, problem.classes, problem.cells > 1,
      [=] PADDLIFY_DEVICE(int64_t position, int64_t label) { return Peak<Real>{problem.score(position, label)}; },
      [=] PADDLIFY_DEVICE(int64_t position, Peak<Real> peak) { problem.peaks[position] = peak.value; });

  const device::Scratch<Real> scratch(call, problem.positions);
  Real* losses = scratch.data();
  device::fold_rows<Sums<Real>>(
      call, problem.positions, problem.classes, problem.cells > 1,
      [=] PADDLIFY_DEVICE(int64_t position, int64_t label) {
        const Real shifted = problem.score(position, label) - problem.peaks[position];
        return Sums<Real>{std::exp(shifted), shifted * problem.weight_of(label)};
      },
      [=] PADDLIFY_DEVICE(int64_t position, Sums<Real> sums) {
        problem.log_sums[position] = std::log(sums.first);
        losses[position] = problem.loss(position, problem.input + problem.origin(position), sums.second);
        if (problem.reduction == PADDLIFY_EACH) loss[position] = narrow<T>(losses[position]);
      });
  device::fold_rows<Sums<Real>>(
      call, 1, problem.positions, false,
      [=] PADDLIFY_DEVICE(int64_t, int64_t position) {
        return Sums<Real>{losses[position], problem.share(position)};
      },
      [=] PADDLIFY_DEVICE(int64_t, Sums<Real> sums) {
        *problem.divisor = problem.reduction == PADDLIFY_MEAN ? sums.second : 1;
        if (problem.reduction != PADDLIFY_EACH) *loss = narrow<T>(sums.first / *problem.divisor);
      });
}

template <class T>
void backward_as(const Call& call, CrossEntropy<T> problem, const T* loss_gradient, T* input_gradient) {
  check_targets(call, problem);
  device::for_each(call, problem.positions * problem.classes, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t plane = at / problem.cells, label = plane % problem.classes;
    const int64_t position = plane / problem.classes * problem.cells + at % problem.cells;
    const auto pulls = problem.pulls(position, loss_gradient);
    const Wide<T> probability =
        std::exp(widen(problem.input[at]) - problem.peaks[position] - problem.log_sums[position]);
    const Wide<T> own = label == problem.target[position] ? pulls.own : 0;
    input_gradient[at] = narrow<T>(probability * pulls.all - problem.weight_of(label) * pulls.each - own);
  });
}

}  // namespace

void forward(const Call& call, const Classification& given, const Tensor& loss) {
  with_real_or_half(given.input, [&]<class T>(T) { forward_as(call, CrossEntropy<T>(given), loss.data<T>()); });
}

void backward(const Call& call, const Classification& given, const Tensor& loss_gradient,
              const Tensor& input_gradient) {
  with_real_or_half(given.input, [&]<class T>(T) {
    backward_as<T>(call, CrossEntropy<T>(given), loss_gradient.data<T>(), input_gradient.data<T>());
  });
}

}  // namespace paddlify::kernels::cross_entropy
