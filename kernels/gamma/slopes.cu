#include "common/launch.cuh"
#include "gamma/formulas.hpp"
#include "gamma/slopes.hpp"

namespace paddlify::kernels::slopes {
namespace {

template <class T>
struct ScalarMath {
  using Narrow = T;
  using Wide = double;

  PADDLIFY_PORTABLE static double wide(double x) { return x; }
  PADDLIFY_PORTABLE static T narrow(double x) { return static_cast<T>(x); }
  PADDLIFY_PORTABLE static bool any(bool condition) { return condition; }
  PADDLIFY_PORTABLE static double log(double x) { return std::log(x); }
  PADDLIFY_PORTABLE static double exp(double x) { return std::exp(x); }
  PADDLIFY_PORTABLE static double pow(double x, double y) { return std::pow(x, y); }
  PADDLIFY_PORTABLE static double sqrt(double x) { return std::sqrt(x); }
  PADDLIFY_PORTABLE static double tan(double x) { return std::tan(x); }
};

template <class Formula, class T>
void launch(const Call& call, const Draws& draws, const T* total) {
  const T *sample = draws.sample.data<T>(), *concentration = draws.concentration.data<T>();
  T* slope = draws.slope.data<T>();
  const int64_t shares = draws.shares;
  device::for_each(call, draws.sample.count(), [=] PADDLIFY_DEVICE(int64_t at) {
    const Wide<T> x = widen(sample[at]), a = widen(concentration[at]), all = widen(total[at / shares]);
    slope[at] = narrow<T>(Formula::slope(Formula::region(x, a, all), x, a, all));
  });
}

}  // namespace

void find_slopes(const Call& call, const Draws& draws) {
  with_real_or_half(draws.sample, [&]<class T>(T) {
    using Math = ScalarMath<Wide<T>>;
    if (draws.total) return launch<DirichletShare<Math>>(call, draws, draws.total.data<T>());
    launch<GammaDraw<Math>>(call, draws, draws.concentration.data<T>());
  });
}

}  // namespace paddlify::kernels::slopes
