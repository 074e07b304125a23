#include "common/vector_loops.hpp"
#include "silu/gate.hpp"

namespace paddlify::kernels::silu {

template <Isa, class T>
[[gnu::flatten]] void apply_to_range(const T* input, const T* gradient, T* result, int64_t begin, int64_t end) {
  simd::each_vector<T>(begin, end, [&](int64_t at, int64_t count) {
    simd::fetch_ahead(input + at);
    simd::fetch_ahead(result + at);
    const simd::Vector<T> x = simd::load_some(input + at, count), decay = simd::exponential(x < 0 ? x : -x);
    simd::store_some(result + at,
                     gradient == nullptr ? value(x, decay) : simd::load_some(gradient + at, count) * slope(x, decay),
                     count);
  });
}

template void apply_to_range<kIsa>(const float*, const float*, float*, int64_t, int64_t);
template void apply_to_range<kIsa>(const double*, const double*, double*, int64_t, int64_t);

}  // namespace paddlify::kernels::silu
