#include "common/simd.hpp"
#include "optimizers/updates.hpp"

namespace paddlify::kernels::optimizers {
namespace {

template <class T>
struct Lanes {
  using Values = simd::Vector<T>;

  Values load(const T* from) const {
    simd::fetch_ahead(from + at);
    return simd::load_some(from + at, count);
  }
  void store(T* to, Values values) const { simd::store_some(to + at, values, count); }
  static Values root(Values x) { return simd::sqrt(x); }
  static Values multiply_add(T a, Values b, Values c) { return multiply_add(simd::splat(a), b, c); }
  // Written out, because the compiler might fuse the product that `c` comes from instead.
  static Values multiply_add(Values a, Values b, Values c) {
#if defined(__AVX512F__)
    if constexpr (sizeof(T) == 4) return _mm512_fmadd_ps(a, b, c);
    if constexpr (sizeof(T) == 8) return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
    if constexpr (sizeof(T) == 4) return _mm256_fmadd_ps(a, b, c);
    if constexpr (sizeof(T) == 8) return _mm256_fmadd_pd(a, b, c);
#else
    return a * b + c;
#endif
  }

  int64_t at, count;
};

}  // namespace

template <Isa, class Rule>
[[gnu::flatten]] void update_range(const Rule& rule, int64_t begin, int64_t end) {
  using T = typename Rule::Real;
  // No store can reach a local copy, so its members stay in registers.
  const Rule own = rule;
  int64_t at = begin;
  for (; at + simd::kLanes<T> <= end; at += simd::kLanes<T>) own.update(Lanes<T>{at, simd::kLanes<T>});
  if (at < end) own.update(Lanes<T>{at, end - at});
}

template void update_range<kIsa>(const Sgd<float>&, int64_t, int64_t);
template void update_range<kIsa>(const Sgd<double>&, int64_t, int64_t);
template void update_range<kIsa>(const Adam<float>&, int64_t, int64_t);
template void update_range<kIsa>(const Adam<double>&, int64_t, int64_t);

}  // namespace paddlify::kernels::optimizers
