#include "cross_entropy/paddlify_cross_entropy.h"

#include "cross_entropy/cross_entropy.hpp"

using namespace paddlify::kernels;

namespace {

cross_entropy::Classification checked_classification(const Call& call, const paddlify_tensor* input,
                                                     const paddlify_tensor* target, const paddlify_tensor* weight,
                                                     int64_t ignored, double smoothing, int64_t reduction,
                                                     const paddlify_tensor* statistics) {
  const Tensor scores = call.tensor(input, "input");
  require(scores.rank() >= 2 && scores.size(1) > 0, "input", "needs an axis of samples, and at least one class");
  const Tensor labels = call.tensor(target, "target").require_dtype(PADDLIFY_INT64).require_rank(scores.rank() - 1);
  for (int64_t axis = 0; axis < labels.rank(); ++axis) {
    require(labels.size(axis) == scores.size(axis == 0 ? 0 : axis + 1), "target", "does not fit the input");
  }
  require(smoothing >= 0 && smoothing <= 1, "smoothing", "must lie in [0, 1]");
  require(reduction >= PADDLIFY_EACH && reduction <= PADDLIFY_SUM, "reduction", "is unknown");
  const paddlify_dtype wide = scores.dtype() == PADDLIFY_FLOAT64 ? PADDLIFY_FLOAT64 : PADDLIFY_FLOAT32;
  return {scores,
          labels,
          call.optional(weight, "weight").require_dtype(scores.dtype()).require_sizes({scores.size(1)}),
          call.tensor(statistics, "statistics").require_dtype(wide).require_sizes({labels.count() + 1, 2}),
          ignored,
          smoothing,
          reduction};
}

Tensor shaped_like_loss(const Tensor& tensor, const cross_entropy::Classification& given) {
  tensor.require_dtype(given.input.dtype());
  return given.reduction == PADDLIFY_EACH ? tensor.require_sizes(given.target.sizes()) : tensor.require_rank(0);
}

}  // namespace

const char* paddlify_cross_entropy(const paddlify_context* context, const paddlify_tensor* input,
                                   const paddlify_tensor* target, const paddlify_tensor* weight, int64_t ignored,
                                   double smoothing, int64_t reduction, const paddlify_tensor* statistics,
                                   const paddlify_tensor* loss) {
  return run(context, [&](const Call& call) {
    const auto given = checked_classification(call, input, target, weight, ignored, smoothing, reduction, statistics);
    cross_entropy::forward(call, given, shaped_like_loss(call.tensor(loss, "loss"), given));
  });
}

const char* paddlify_cross_entropy_backward(const paddlify_context* context, const paddlify_tensor* input,
                                            const paddlify_tensor* target, const paddlify_tensor* weight,
                                            int64_t ignored, double smoothing, int64_t reduction,
                                            const paddlify_tensor* statistics, const paddlify_tensor* loss_gradient,
                                            const paddlify_tensor* input_gradient) {
  return run(context, [&](const Call& call) {
    const auto given = checked_classification(call, input, target, weight, ignored, smoothing, reduction, statistics);
    cross_entropy::backward(call, given, shaped_like_loss(call.tensor(loss_gradient, "loss_gradient"), given),
                            call.tensor(input_gradient, "input_gradient").require_like(given.input));
  });
}
