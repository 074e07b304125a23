#include "optimizers/paddlify_optimizers.h"

#include "optimizers/updates.hpp"

using namespace paddlify::kernels;

namespace {

optimizers::Step checked_step(const Call& call, const paddlify_tensor* parameter, const paddlify_tensor* gradient,
                              double rate, double decay, int64_t flags, int64_t own_flags) {
  require((flags & ~(PADDLIFY_DECOUPLED_DECAY | own_flags)) == 0, "flags",
          "has a bit that this optimizer does not take");
  const Tensor updated = call.tensor(parameter, "parameter");
  return {updated, call.tensor(gradient, "gradient").require_like(updated), rate, decay, flags};
}

}  // namespace

const char* paddlify_sgd_step(const paddlify_context* context, const paddlify_tensor* parameter,
                              const paddlify_tensor* gradient, const paddlify_tensor* velocity, double rate,
                              double decay, double momentum, double dampening, int64_t flags) {
  return run(context, [&](const Call& call) {
    const auto step =
        checked_step(call, parameter, gradient, rate, decay, flags, PADDLIFY_NESTEROV | PADDLIFY_FIRST_STEP);
    require(velocity != nullptr || momentum == 0, "momentum", "needs a velocity");
    const Tensor state = call.optional(velocity, "velocity").require_like(step.parameter);
    apply(call, optimizers::SgdStep{step, state, momentum, dampening});
  });
}

const char* paddlify_adam_step(const paddlify_context* context, const paddlify_tensor* parameter,
                               const paddlify_tensor* gradient, const paddlify_tensor* mean,
                               const paddlify_tensor* square, const paddlify_tensor* largest_square, double rate,
                               double decay, double beta1, double beta2, double epsilon, double step, int64_t flags) {
  return run(context, [&](const Call& call) {
    const auto common = checked_step(call, parameter, gradient, rate, decay, flags, 0);
    require(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1, "the betas", "must lie in [0, 1)");
    require(step > 0, "step", "must be positive");
    const Tensor& like = common.parameter;
    apply(call, optimizers::AdamStep{common, call.tensor(mean, "mean").require_like(like),
                                     call.tensor(square, "square").require_like(like),
                                     call.optional(largest_square, "largest_square").require_like(like), beta1, beta2,
                                     epsilon, step});
  });
}
