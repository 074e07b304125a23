#include "gamma/paddlify_gamma.h"

#include "gamma/slopes.hpp"

using namespace paddlify::kernels;

namespace {

slopes::Draws checked_draws(const Call& call, const paddlify_tensor* sample, const paddlify_tensor* concentration,
                            const paddlify_tensor* slope) {
  const Tensor drawn = call.tensor(sample, "sample");
  return {drawn, call.tensor(concentration, "concentration").require_like(drawn),
          call.tensor(slope, "slope").require_like(drawn), Tensor(), 1};
}

}  // namespace

const char* paddlify_gamma_slope(const paddlify_context* context, const paddlify_tensor* sample,
                                 const paddlify_tensor* concentration, const paddlify_tensor* slope) {
  return run(context,
             [&](const Call& call) { slopes::find_slopes(call, checked_draws(call, sample, concentration, slope)); });
}

const char* paddlify_dirichlet_slope(const paddlify_context* context, const paddlify_tensor* sample,
                                     const paddlify_tensor* concentration, const paddlify_tensor* total,
                                     const paddlify_tensor* slope) {
  return run(context, [&](const Call& call) {
    slopes::Draws draws = checked_draws(call, sample, concentration, slope);
    draws.total = call.tensor(total, "total").require_dtype(draws.sample.dtype());
    auto sizes = draws.sample.sizes();
    if (draws.total.rank() < draws.sample.rank()) {
      draws.shares = sizes.back();
      sizes = sizes.first(sizes.size() - 1);
    }
    draws.total.require_sizes(sizes);
    slopes::find_slopes(call, draws);
  });
}
