/* Optimizer updates in one pass over memory, rounded where torch rounds. See common/paddlify_kernel.h for the
 * convention. All tensors of a call have one shape and dtype, and share no memory. All but `gradient` are updated. */
#ifndef PADDLIFY_OPTIMIZERS_H
#define PADDLIFY_OPTIMIZERS_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

enum paddlify_step_flag {
  PADDLIFY_DECOUPLED_DECAY = 1, /* The decay shrinks the parameter, and stays out of the gradient. */
  PADDLIFY_NESTEROV = 2,        /* SGD only. */
  PADDLIFY_FIRST_STEP = 4       /* SGD only: the velocity starts as the gradient, whatever it held. */
};

/* Without `velocity` there is no momentum. */
PADDLIFY_API const char* paddlify_sgd_step(const struct paddlify_context* context,
                                           const struct paddlify_tensor* parameter,
                                           const struct paddlify_tensor* gradient,
                                           const struct paddlify_tensor* velocity, double rate, double decay,
                                           double momentum, double dampening, int64_t flags);

/* With `largest_square` this is AMSGrad. `step` counts from 1. */
PADDLIFY_API const char* paddlify_adam_step(const struct paddlify_context* context,
                                            const struct paddlify_tensor* parameter,
                                            const struct paddlify_tensor* gradient, const struct paddlify_tensor* mean,
                                            const struct paddlify_tensor* square,
                                            const struct paddlify_tensor* largest_square, double rate, double decay,
                                            double beta1, double beta2, double epsilon, double step, int64_t flags);

#ifdef __cplusplus
}
#endif

#endif
