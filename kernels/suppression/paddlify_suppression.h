/* Non-maximum suppression, with torchvision's results. See common/paddlify_kernel.h for the convention. */
#ifndef PADDLIFY_SUPPRESSION_H
#define PADDLIFY_SUPPRESSION_H

#include "common/paddlify_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `boxes` is [count, 4], as left, top, right and bottom, and `scores` is [count], of the same dtype. Boxes are visited
 * by falling score: NaN first, and ties in their given order. One is kept unless its intersection over union with a
 * kept one exceeds `threshold`. The int64 scalar `kept_count` says how many entries of `kept`, int64 [count], hold
 * the numbers of kept boxes. */
PADDLIFY_API const char* paddlify_nms(const struct paddlify_context* context, const struct paddlify_tensor* boxes,
                                      const struct paddlify_tensor* scores, double threshold,
                                      const struct paddlify_tensor* kept, const struct paddlify_tensor* kept_count);

#ifdef __cplusplus
}
#endif

#endif
