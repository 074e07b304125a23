#include "silu/gate.hpp"

namespace paddlify::kernels::silu {

void apply(const Call& call, const Tensor& input, const Tensor& gradient, const Tensor& result) {
  with_real(input, [&]<class T>(T) {
    parallel_for(call, input.count(), grain_for(1), [&](int64_t begin, int64_t end) {
      with_isa(call, [&](auto isa) {
        apply_to_range<isa(), T>(input.data<T>(), gradient.data<T>(), result.data<T>(), begin, end);
      });
    });
  });
}

}  // namespace paddlify::kernels::silu
