#include "optimizers/updates.hpp"

namespace paddlify::kernels::optimizers {
namespace {

template <template <class> class Rule, class Arguments>
void update_all(const Call& call, const Arguments& step) {
  with_real(step.parameter, [&]<class T>(T) {
    const Rule<T> rule(step);
    with_isa(call, [&](auto isa) {
      parallel_for(call, step.parameter.count(), grain_for(1),
                   [&](int64_t begin, int64_t end) { update_range<isa()>(rule, begin, end); });
    });
  });
}

}  // namespace

void apply(const Call& call, const SgdStep& step) { update_all<Sgd>(call, step); }
void apply(const Call& call, const AdamStep& step) { update_all<Adam>(call, step); }

}  // namespace paddlify::kernels::optimizers
