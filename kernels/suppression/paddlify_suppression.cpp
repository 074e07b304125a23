#include "suppression/paddlify_suppression.h"

#include "suppression/overlaps.hpp"

using namespace paddlify::kernels;

const char* paddlify_nms(const paddlify_context* context, const paddlify_tensor* boxes, const paddlify_tensor* scores,
                         double threshold, const paddlify_tensor* kept, const paddlify_tensor* kept_count) {
  return run(context, [&](const Call& call) {
    const Tensor ranked = call.tensor(scores, "scores").require_rank(1);
    const int64_t count = ranked.count();
    suppression::suppress(
        call, {call.tensor(boxes, "boxes").require_dtype(ranked.dtype()).require_sizes({count, 4}), ranked, threshold,
               call.tensor(kept, "kept").require_dtype(PADDLIFY_INT64).require_sizes({count}),
               call.tensor(kept_count, "kept_count").require_dtype(PADDLIFY_INT64).require_rank(0)});
  });
}
