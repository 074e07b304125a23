#include "common/launch.cuh"
#include "optimizers/updates.hpp"

namespace paddlify::kernels::optimizers {
namespace {

template <class T>
struct Cell {
  using Real = Wide<T>;

  PADDLIFY_PORTABLE Real load(const T* from) const { return widen(from[at]); }
  PADDLIFY_PORTABLE void store(T* to, Real value) const { to[at] = narrow<T>(value); }
  PADDLIFY_PORTABLE static Real root(Real x) { return std::sqrt(x); }
  PADDLIFY_PORTABLE static Real multiply_add(Real a, Real b, Real c) { return std::fma(a, b, c); }

  int64_t at;
};

template <class T, class Rule>
void update_all(const Call& call, Rule rule, int64_t count) {
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t at) { rule.update(Cell<T>{at}); });
}

}  // namespace

void apply(const Call& call, const SgdStep& step) {
  with_real_or_half(step.parameter, [&]<class T>(T) { update_all<T>(call, Sgd<T>(step), step.parameter.count()); });
}

void apply(const Call& call, const AdamStep& step) {
  with_real_or_half(step.parameter, [&]<class T>(T) { update_all<T>(call, Adam<T>(step), step.parameter.count()); });
}

}  // namespace paddlify::kernels::optimizers
