/* How gamma and Dirichlet draws move with their concentrations, with torch's results.
 * See common/paddlify_kernel.h for the convention. All tensors of a call have one dtype. */
#ifndef PADDLIFY_GAMMA_H
#define PADDLIFY_GAMMA_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The derivative of each standard gamma draw by its concentration, at a fixed quantile. The tensors have one shape. */
PADDLIFY_API const char* paddlify_gamma_slope(const struct paddlify_context* context,
                                              const struct paddlify_tensor* sample,
                                              const struct paddlify_tensor* concentration,
                                              const struct paddlify_tensor* slope);

/* The same for each share of a Dirichlet draw, divided by one minus the share. `total` is the sum of a draw's
 * concentrations. It has the shape of the other tensors, or that shape without its last axis. */
PADDLIFY_API const char* paddlify_dirichlet_slope(const struct paddlify_context* context,
                                                  const struct paddlify_tensor* sample,
                                                  const struct paddlify_tensor* concentration,
                                                  const struct paddlify_tensor* total,
                                                  const struct paddlify_tensor* slope);

#ifdef __cplusplus
}
#endif

#endif
