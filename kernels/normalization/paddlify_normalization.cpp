#include "normalization/paddlify_normalization.h"

#include "normalization/groups.hpp"

using namespace paddlify::kernels;

namespace {

Tensor per_channel(const Tensor& tensor, const Tensor& input, int64_t channels) {
  if (tensor) require(tensor.count() == channels, tensor.name(), "needs one element for each channel");
  return tensor.require_dtype(input.dtype());
}

normalization::Grouping checked_grouping(const Call& call, const paddlify_tensor* input, const paddlify_tensor* weight,
                                         int64_t channels, int64_t cells, int64_t groups,
                                         const paddlify_tensor* statistics) {
  const Tensor values = call.tensor(input, "input");
  require(channels > 0 && cells > 0, "channels and cells", "must be positive");
  require(groups > 0 && channels % groups == 0, "groups", "must divide the channels");
  const int64_t sample = checked_product(channels, cells, "a sample");
  require(values.count() % sample == 0, "input", "is not a whole number of samples");
  const int64_t samples = values.count() / sample;
  const paddlify_dtype wide = values.dtype() == PADDLIFY_FLOAT64 ? PADDLIFY_FLOAT64 : PADDLIFY_FLOAT32;
  return {values,
          per_channel(call.optional(weight, "weight"), values, channels),
          call.tensor(statistics, "statistics").require_dtype(wide).require_sizes({samples * groups, 2}),
          samples,
          channels,
          cells,
          groups};
}

}  // namespace

const char* paddlify_group_norm(const paddlify_context* context, const paddlify_tensor* input,
                                const paddlify_tensor* weight, int64_t channels, int64_t cells, int64_t groups,
                                const paddlify_tensor* statistics, const paddlify_tensor* bias, double eps,
                                const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const auto given = checked_grouping(call, input, weight, channels, cells, groups, statistics);
    normalization::forward(call, given, per_channel(call.optional(bias, "bias"), given.input, channels), eps,
                           call.tensor(output, "output").require_like(given.input));
  });
}

const char* paddlify_group_norm_backward(const paddlify_context* context, const paddlify_tensor* input,
                                         const paddlify_tensor* weight, int64_t channels, int64_t cells, int64_t groups,
                                         const paddlify_tensor* statistics, const paddlify_tensor* output_gradient,
                                         const paddlify_tensor* input_gradient, const paddlify_tensor* weight_gradient,
                                         const paddlify_tensor* bias_gradient) {
  return run(context, [&](const Call& call) {
    const auto given = checked_grouping(call, input, weight, channels, cells, groups, statistics);
    normalization::backward(call, given,
                            {call.tensor(output_gradient, "output_gradient").require_like(given.input),
                             call.optional(input_gradient, "input_gradient").require_like(given.input),
                             per_channel(call.optional(weight_gradient, "weight_gradient"), given.input, channels),
                             per_channel(call.optional(bias_gradient, "bias_gradient"), given.input, channels)});
  });
}
