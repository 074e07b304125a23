#include "common/launch.cuh"
#include "silu/gate.hpp"

namespace paddlify::kernels::silu {
namespace {

template <class T>
void apply_as(const Call& call, int64_t count, const T* input, const T* gradient, T* result) {
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t at) {
    const Wide<T> x = widen(input[at]), decay = std::exp(-std::abs(x));
    result[at] = narrow<T>(gradient == nullptr ? value(x, decay) : widen(gradient[at]) * slope(x, decay));
  });
}

}  // namespace

void apply(const Call& call, const Tensor& input, const Tensor& gradient, const Tensor& result) {
  with_real_or_half(input, [&]<class T>(T) {
    apply_as<T>(call, input.count(), input.data<T>(), gradient.data<T>(), result.data<T>());
  });
}

}  // namespace paddlify::kernels::silu
