#include "pooling/paddlify_pooling.h"

#include <algorithm>
#include <array>

#include "pooling/pooling.hpp"

namespace paddlify::kernels::pooling {
namespace {

// Keeps every product of two settings within 64 bits.
constexpr int64_t kLargestSetting = INT32_MAX;

void check_axis(const Axis& axis) {
  for (const int64_t setting : {axis.kernel, axis.stride, axis.dilation}) {
    require(setting >= 1 && setting <= kLargestSetting, "the window", "needs a positive size, stride and dilation");
  }
  require(axis.padding >= 0 && axis.padding <= axis.kernel / 2, "the padding", "must be at most half the kernel size");
  require(axis.size >= 1, "the input", "has an empty spatial axis");
  const int64_t room = axis.size + 2 * axis.padding - axis.reach();
  const int64_t rounded_down = room < 0 ? 0 : room / axis.stride + 1;
  const int64_t starts_inside = (axis.size + axis.padding - 1) / axis.stride + 1;
  const int64_t rounded_up = std::min((room + 2 * axis.stride - 1) / axis.stride, starts_inside);
  require(axis.count >= 1 && (axis.count == rounded_down || axis.count == rounded_up), "the output",
          "does not have as many windows as fit the input");
  for (int64_t window = 0; window < axis.count && window * axis.stride < axis.padding; ++window) {
    const Span cells = axis.cells(window);
    require(cells.begin < cells.end, "a dilated window", "covers nothing but padding");
  }
}

Windows windows_between(const Tensor& input, const Tensor& output, int64_t rank, const int64_t* window) {
  require(rank >= 1 && rank <= 3 && rank <= input.rank(), "the rank", "must be 1, 2 or 3, and fit the input");
  require(window != nullptr, "the window", "is missing");
  output.require_dtype(input.dtype()).require_rank(input.rank());
  Windows windows;
  const int64_t leading = input.rank() - rank;
  for (int64_t axis = 0; axis < leading; ++axis) {
    require(input.size(axis) == output.size(axis), output.name(), "has other planes than the input");
    windows.planes *= input.size(axis);
  }
  const std::array axes = {&windows.depth, &windows.height, &windows.width};
  int64_t kernel_cells = 1;
  for (int64_t at = 0; at < rank; ++at) {
    Axis& axis = *axes.at(static_cast<std::size_t>(3 - rank + at));
    axis = {input.size(leading + at), output.size(leading + at), window[at],
            window[rank + at],        window[2 * rank + at],     window[3 * rank + at]};
    check_axis(axis);
    kernel_cells = checked_product(kernel_cells, axis.kernel, "the window");
  }
  return windows;
}

void check_lp(const Windows& windows, double power, const Tensor& output, const Tensor& slopes) {
  require(std::isfinite(power) && power != 0, "the power", "must be finite and not zero");
  for (const Axis& axis : {windows.depth, windows.height, windows.width}) {
    require(axis.padding == 0 && axis.dilation == 1, "LP pooling", "has no padding or dilation");
  }
  slopes.require_dtype(output.dtype() == PADDLIFY_FLOAT64 ? PADDLIFY_FLOAT64 : PADDLIFY_FLOAT32);
  slopes.require_sizes(output.sizes());
}

template <class Task>
void compute_unless_empty(const Call& call, const Task& task) {
  if (task.windows.planes > 0) compute(call, task);
}

}  // namespace
}  // namespace paddlify::kernels::pooling

using namespace paddlify::kernels;
using namespace paddlify::kernels::pooling;

const char* paddlify_max_pool(const paddlify_context* context, const paddlify_tensor* input, int64_t rank,
                              const int64_t* window, const paddlify_tensor* output, const paddlify_tensor* indices) {
  return run(context, [&](const Call& call) {
    MaxPool task{{}, call.tensor(input, "input"), call.tensor(output, "output"), call.optional(indices, "indices")};
    task.windows = windows_between(task.input, task.output, rank, window);
    task.indices.require_dtype(PADDLIFY_INT64).require_sizes(task.output.sizes());
    compute_unless_empty(call, task);
  });
}

const char* paddlify_max_pool_backward(const paddlify_context* context, const paddlify_tensor* output_gradient,
                                       const paddlify_tensor* indices, int64_t rank, const int64_t* window,
                                       const paddlify_tensor* input_gradient) {
  return run(context, [&](const Call& call) {
    MaxPoolBackward task{{},
                         call.tensor(output_gradient, "output_gradient"),
                         call.tensor(indices, "indices"),
                         call.tensor(input_gradient, "input_gradient")};
    task.windows = windows_between(task.input_gradient, task.output_gradient, rank, window);
    task.indices.require_dtype(PADDLIFY_INT64).require_sizes(task.output_gradient.sizes());
    compute_unless_empty(call, task);
  });
}

const char* paddlify_lp_pool(const paddlify_context* context, const paddlify_tensor* input, int64_t rank,
                             const int64_t* window, double power, const paddlify_tensor* output,
                             const paddlify_tensor* slopes) {
  return run(context, [&](const Call& call) {
    LpPool task{{}, power, call.tensor(input, "input"), call.tensor(output, "output"), call.optional(slopes, "slopes")};
    task.windows = windows_between(task.input, task.output, rank, window);
    check_lp(task.windows, power, task.output, task.slopes);
    compute_unless_empty(call, task);
  });
}

const char* paddlify_lp_pool_backward(const paddlify_context* context, const paddlify_tensor* output_gradient,
                                      const paddlify_tensor* input, const paddlify_tensor* slopes, int64_t rank,
                                      const int64_t* window, double power, const paddlify_tensor* input_gradient) {
  return run(context, [&](const Call& call) {
    LpPoolBackward task{{},
                        power,
                        call.tensor(output_gradient, "output_gradient"),
                        call.tensor(input, "input"),
                        call.tensor(slopes, "slopes"),
                        call.tensor(input_gradient, "input_gradient")};
    task.windows = windows_between(task.input, task.output_gradient, rank, window);
    task.input_gradient.require_like(task.input);
    check_lp(task.windows, power, task.output_gradient, task.slopes);
    compute_unless_empty(call, task);
  });
}
