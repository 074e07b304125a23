#include <algorithm>

#include "activations/activations.hpp"
#include "activations/paddlify_activations.h"

namespace paddlify::kernels::activations {
namespace {

Cells cells_of(const Call& call, const Tensor& input, const paddlify_tensor* gradient, const paddlify_tensor* result) {
  const Tensor given = call.optional(gradient, "output_gradient");
  return {input.require_dtype(PADDLIFY_FLOAT32).data<float>(),
          given ? given.require_like(input).data<float>() : nullptr,
          call.tensor(result, "result").require_like(input).data<float>()};
}

void gelu(const Call& call, const Tensor& input, Cells cells, bool by_tanh) {
  parallel_for(call, input.count(), grain_for(2), [&](int64_t begin, int64_t end) {
    with_isa(call, [&](auto isa) { gelu_of_range<isa()>(cells, by_tanh, begin, end); });
  });
}

void softmax(const Call& call, const Tensor& input, Cells cells, float scale, bool is_causal) {
  require(input.rank() >= (is_causal ? 2 : 1), "input", "has too few axes");
  if (input.count() == 0) return;
  const int64_t width = input.size(input.rank() - 1), height = is_causal ? input.size(input.rank() - 2) : 1;
  parallel_for(call, input.count() / width, grain_for(2 * width), [&](int64_t begin, int64_t end) {
    with_isa(call, [&](auto isa) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t at = row * width;
        const Cells own{cells.input + at, cells.gradient == nullptr ? nullptr : cells.gradient + at, cells.result + at};
        softmax_of_row<isa()>(own, scale, is_causal ? std::min(row % height + 1, width) : width, width);
      }
    });
  });
}

}  // namespace
}  // namespace paddlify::kernels::activations

const char* paddlify_gelu(const paddlify_context* context, const paddlify_tensor* input,
                          const paddlify_tensor* output_gradient, const paddlify_tensor* result, int64_t by_tanh) {
  using namespace paddlify::kernels;
  return run(context, [&](const Call& call) {
    const Tensor x = call.tensor(input, "input");
    activations::gelu(call, x, activations::cells_of(call, x, output_gradient, result), by_tanh != 0);
  });
}

const char* paddlify_softmax(const paddlify_context* context, const paddlify_tensor* input,
                             const paddlify_tensor* output_gradient, const paddlify_tensor* result, double scale,
                             int64_t is_causal) {
  using namespace paddlify::kernels;
  return run(context, [&](const Call& call) {
    const Tensor x = call.tensor(input, "input");
    activations::softmax(call, x, activations::cells_of(call, x, output_gradient, result), static_cast<float>(scale),
                         is_causal != 0);
  });
}
