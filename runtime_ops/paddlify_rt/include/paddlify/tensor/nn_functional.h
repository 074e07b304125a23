// The functions of torch::nn::functional that extensions call, with their option builders.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

// torch's constants for modes, each as the word that Python uses.
inline constexpr std::string_view kConstant = "constant", kReflect = "reflect", kReplicate = "replicate",
                                  kCircular = "circular";
inline constexpr std::string_view kNearest = "nearest", kNearestExact = "nearest-exact", kLinear = "linear",
                                  kBilinear = "bilinear";
inline constexpr std::string_view kBicubic = "bicubic", kTrilinear = "trilinear", kArea = "area";
inline constexpr std::string_view kZeros = "zeros", kBorder = "border", kReflection = "reflection";
inline constexpr std::string_view kNone = "none", kMean = "mean", kSum = "sum";

namespace nn::functional {
namespace detail {

// One number for all axes, or one for each.
struct PerAxis : std::vector<int64_t> {
  PerAxis(int64_t all) : vector{all} {}
  PerAxis(std::initializer_list<int64_t> each) : vector(each) {}
  PerAxis(std::vector<int64_t> each) : vector(std::move(each)) {}
  PerAxis(IntArrayRef each) : vector(each.vec()) {}
};

}  // namespace detail
}  // namespace nn::functional

template <>
struct bridge::Bridged<nn::functional::detail::PerAxis> : BridgedList<int64_t> {};

namespace nn::functional {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define PADDLIFY_OPTION(Type, name, ...)       \
  auto& name(Type value) {                     \
    name##_ = std::move(value);                \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type name##_ = __VA_ARGS__
// NOLINTEND(bugprone-macro-parentheses)

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> widths) : pad_(std::move(widths)) {}
  PADDLIFY_OPTION(std::vector<int64_t>, pad, {});
  PADDLIFY_OPTION(std::string_view, mode, kConstant);
  PADDLIFY_OPTION(double, value, 0);
};
inline Tensor pad(const Tensor& input, const PadFuncOptions& given) {
  return bridge::call<Tensor>("nn.functional.pad(input, pad, mode, value=0)",
                              {input, given.pad(), given.mode(), given.value()});
}

struct InterpolateFuncOptions {
  PADDLIFY_OPTION(std::optional<std::vector<int64_t>>, size, {});
  PADDLIFY_OPTION(std::optional<std::vector<double>>, scale_factor, {});
  PADDLIFY_OPTION(std::string_view, mode, kNearest);
  PADDLIFY_OPTION(std::optional<bool>, align_corners, {});
  PADDLIFY_OPTION(std::optional<bool>, recompute_scale_factor, {});
  PADDLIFY_OPTION(bool, antialias, false);
};
inline Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& given = {}) {
  return bridge::call<Tensor>(
      "nn.functional.interpolate(input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)",
      {input, given.size(), given.scale_factor(), given.mode(), given.align_corners(), given.recompute_scale_factor(),
       given.antialias()});
}

struct GridSampleFuncOptions {
  PADDLIFY_OPTION(std::string_view, mode, kBilinear);
  PADDLIFY_OPTION(std::string_view, padding_mode, kZeros);
  PADDLIFY_OPTION(std::optional<bool>, align_corners, false);
};
inline Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleFuncOptions& given = {}) {
  return bridge::call<Tensor>("nn.functional.grid_sample(input, grid, mode, padding_mode, align_corners)",
                              {input, grid, given.mode(), given.padding_mode(), given.align_corners()});
}

struct NormalizeFuncOptions {
  PADDLIFY_OPTION(double, p, 2);
  PADDLIFY_OPTION(int64_t, dim, 1);
  PADDLIFY_OPTION(double, eps, 1e-12);
};
inline Tensor normalize(const Tensor& input, const NormalizeFuncOptions& given = {}) {
  return bridge::call<Tensor>("nn.functional.normalize(input, p, dim, eps)",
                              {input, given.p(), given.dim(), given.eps()});
}

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t axis) : dim_(axis) {}
  PADDLIFY_OPTION(int64_t, dim, 0);
  PADDLIFY_OPTION(std::optional<ScalarType>, dtype, {});
};
using LogSoftmaxFuncOptions = SoftmaxFuncOptions;
inline Tensor softmax(const Tensor& input, const SoftmaxFuncOptions& given) {
  return input.softmax(given.dim(), given.dtype());
}
inline Tensor log_softmax(const Tensor& input, const SoftmaxFuncOptions& given) {
  return input.log_softmax(given.dim(), given.dtype());
}

struct UnfoldFuncOptions {
  UnfoldFuncOptions(detail::PerAxis window) : kernel_size_(std::move(window)) {}
  PADDLIFY_OPTION(detail::PerAxis, kernel_size, 1);
  PADDLIFY_OPTION(detail::PerAxis, dilation, 1);
  PADDLIFY_OPTION(detail::PerAxis, padding, 0);
  PADDLIFY_OPTION(detail::PerAxis, stride, 1);
};
inline Tensor unfold(const Tensor& input, const UnfoldFuncOptions& given) {
  return bridge::call<Tensor>("nn.functional.unfold(input, kernel_size, dilation, padding, stride)",
                              {input, given.kernel_size(), given.dilation(), given.padding(), given.stride()});
}

struct Conv1dFuncOptions {
  PADDLIFY_OPTION(Tensor, bias, {});
  PADDLIFY_OPTION(detail::PerAxis, stride, 1);
  PADDLIFY_OPTION(detail::PerAxis, padding, 0);
  PADDLIFY_OPTION(detail::PerAxis, dilation, 1);
  PADDLIFY_OPTION(int64_t, groups, 1);
};
using Conv2dFuncOptions = Conv1dFuncOptions;
using Conv3dFuncOptions = Conv1dFuncOptions;
#define PADDLIFY_CONVOLUTION(name)                                                                         \
  inline Tensor name(const Tensor& input, const Tensor& weight, const Conv1dFuncOptions& given = {}) {     \
    return bridge::call<Tensor>(                                                                           \
        #name "(input, weight, bias, stride, padding, dilation, groups)",                                  \
        {input, weight, given.bias(), given.stride(), given.padding(), given.dilation(), given.groups()}); \
  }
PADDLIFY_CONVOLUTION(conv1d)
PADDLIFY_CONVOLUTION(conv2d)
PADDLIFY_CONVOLUTION(conv3d)
#undef PADDLIFY_CONVOLUTION
#undef PADDLIFY_OPTION

inline Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {}) {
  return bridge::call<Tensor>("nn.functional.linear(input, weight, bias)", {input, weight, bias});
}
inline Tensor one_hot(const Tensor& classes, int64_t count = -1) {
  return bridge::call<Tensor>("nn.functional.one_hot(tensor, num_classes)", {classes, count});
}
inline Tensor relu(const Tensor& input) { return input.relu(); }
inline Tensor gelu(const Tensor& input) { return bridge::call<Tensor>("nn.functional.gelu(input)", {input}); }
inline Tensor silu(const Tensor& input) { return bridge::call<Tensor>("nn.functional.silu(input)", {input}); }

}  // namespace nn::functional
}  // namespace paddlify
