// The update rules, for one element or a vector of them.
//
// `Cells` is a place in the tensors, with `load`, `store`, `multiply_add` and `root`. Sums are fused with a product
// exactly where torch's kernels fuse them.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"
#include "optimizers/paddlify_optimizers.h"

namespace paddlify::kernels::optimizers {

struct Step {
  Tensor parameter, gradient;
  double rate, decay;
  int64_t flags;
};

struct SgdStep : Step {
  Tensor velocity;
  double momentum, dampening;
};

struct AdamStep : Step {
  Tensor mean, square, largest_square;
  double beta1, beta2, epsilon, count;
};

// What comes before either rule: weight decay.
template <class T>
class Descent {
 public:
  using Real = Wide<T>;

  explicit Descent(const Step& step)
      : parameter_(step.parameter.data<T>()),
        gradient_(step.gradient.data<T>()),
        decay_(static_cast<Real>(step.decay)),
        shrinkage_(static_cast<Real>(1 - step.rate * step.decay)),
        flags_(step.flags) {}

 protected:
  PADDLIFY_PORTABLE bool has(paddlify_step_flag flag) const { return (flags_ & flag) != 0; }

  template <class Cells, class Values>
  PADDLIFY_PORTABLE Values decayed_gradient(const Cells& cells, Values& parameter) const {
    const Values gradient = cells.load(gradient_);
    if (decay_ == 0) return gradient;
    if (!has(PADDLIFY_DECOUPLED_DECAY)) return cells.multiply_add(decay_, parameter, gradient);
    parameter *= shrinkage_;
    return gradient;
  }

  T* parameter_;

 private:
  const T* gradient_;
  Real decay_, shrinkage_;
  int64_t flags_;
};

template <class T>
class Sgd : Descent<T> {
 public:
  using Real = Wide<T>;

  explicit Sgd(const SgdStep& step)
      : Descent<T>(step),
        velocity_(step.velocity.data<T>()),
        rate_(static_cast<Real>(step.rate)),
        momentum_(static_cast<Real>(step.momentum)),
        intake_(static_cast<Real>(1 - step.dampening)) {}

  template <class Cells>
  PADDLIFY_PORTABLE void update(const Cells& cells) const {
    auto parameter = cells.load(this->parameter_);
    auto direction = this->decayed_gradient(cells, parameter);
    if (velocity_ != nullptr) {
      auto velocity = direction;
      if (!this->has(PADDLIFY_FIRST_STEP)) {
        velocity = cells.multiply_add(intake_, direction, cells.load(velocity_) * momentum_);
      }
      cells.store(velocity_, velocity);
      direction = this->has(PADDLIFY_NESTEROV) ? cells.multiply_add(momentum_, velocity, direction) : velocity;
    }
    cells.store(this->parameter_, cells.multiply_add(-rate_, direction, parameter));
  }

 private:
  T* velocity_;
  Real rate_, momentum_, intake_;
};

template <class T>
class Adam : Descent<T> {
 public:
  using Real = Wide<T>;

  explicit Adam(const AdamStep& step)
      : Descent<T>(step),
        mean_(step.mean.data<T>()),
        square_(step.square.data<T>()),
        largest_square_(step.largest_square.data<T>()),
        mean_intake_(static_cast<Real>(1 - step.beta1)),
        square_intake_(static_cast<Real>(1 - step.beta2)),
        beta2_(static_cast<Real>(step.beta2)),
        epsilon_(static_cast<Real>(step.epsilon)),
        rate_(static_cast<Real>(step.rate / (1 - std::pow(step.beta1, step.count)))),
        correction_(static_cast<Real>(std::sqrt(1 - std::pow(step.beta2, step.count)))) {}

  template <class Cells>
  PADDLIFY_PORTABLE void update(const Cells& cells) const {
    auto parameter = cells.load(this->parameter_);
    const auto gradient = this->decayed_gradient(cells, parameter);
    auto mean = cells.load(mean_);
    // Interpolating from the nearer end keeps both ends exact.
    mean = 2 * mean_intake_ < 1 ? cells.multiply_add(mean_intake_, gradient - mean, mean)
                                : cells.multiply_add(mean_intake_ - 1, gradient - mean, gradient);
    cells.store(mean_, mean);
    auto square = cells.multiply_add(square_intake_ * gradient, gradient, cells.load(square_) * beta2_);
    cells.store(square_, square);
    if (largest_square_ != nullptr) {
      const auto largest = cells.load(largest_square_);
      // NaN on either side wins.
      square = largest <= square ? square : largest > square ? largest : largest + square;
      cells.store(largest_square_, square);
    }
    cells.store(this->parameter_, parameter - rate_ * mean / (cells.root(square) / correction_ + epsilon_));
  }

 private:
  T *mean_, *square_, *largest_square_;
  Real mean_intake_, square_intake_, beta2_, epsilon_, rate_, correction_;
};

// Each library defines these.
void apply(const Call& call, const SgdStep& step);
void apply(const Call& call, const AdamStep& step);

template <Isa, class Rule>
void update_range(const Rule& rule, int64_t begin, int64_t end);

}  // namespace paddlify::kernels::optimizers
