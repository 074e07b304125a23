#include "common/elements.hpp"
#include "gamma/slopes.hpp"

namespace paddlify::kernels::slopes {

void find_slopes(const Call& call, const Draws& draws) {
  // Refuses other dtypes even when there are no draws.
  with_real(draws.sample, [](auto) {});
  with_isa(call, [&](auto isa) {
    parallel_for(call, draws.sample.count(), grain_for(40),
                 [&](int64_t begin, int64_t end) { find_some_slopes<isa()>(draws, begin, end); });
  });
}

}  // namespace paddlify::kernels::slopes
