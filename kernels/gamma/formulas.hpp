// The slope of a draw by its concentration at a fixed quantile: -(dF / d concentration) / density.
//
// That has no closed form. torch uses the approximations of Jankowiak and Obermeyer, "Pathwise Derivatives Beyond the
// Reparameterization Trick" (2018), which are up to 1e-3 off, so giving torch's numbers takes the same ones, the same
// borders between them, and the same precision where terms cancel.
//
// A formula works on numbers or on vectors. Its parameter `Math` names two types, `Narrow` for the tensor's precision
// and `Wide` for double, and has `narrow`, `wide`, `any`, and `log`, `exp`, `pow`, `sqrt` and `tan` of wide values.
#pragma once

#include <numbers>

#include "common/elements.hpp"

namespace paddlify::kernels::slopes {

enum class Region : std::uint8_t { kNearZero, kNearOne, kSaddlePoint, kFitted };
constexpr std::size_t kRegions = 4;

// The coefficients rise in degree.
template <class V, class First, class... Rest>
PADDLIFY_PORTABLE V polynomial([[maybe_unused]] V x, First first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first - V{};
  } else {
    return first + x * polynomial(x, rest...);
  }
}

template <class V>
PADDLIFY_PORTABLE V zero_for_nan(V x) {
  return x == x ? x : V{};  // NOLINT(misc-redundant-expression): std::isnan takes no vector.
}

// The gamma function over its leading asymptotic term.
template <class V>
PADDLIFY_PORTABLE V stirling(V x) {
  return polynomial(1 / x, 1.0, 1.0 / 12, 1.0 / 288);
}

// The steps are rounded to V as in torch, because the formulas subtract digammas that are nearly equal.
template <class Math, class V>
PADDLIFY_PORTABLE V digamma(V argument) {
  using Wide = typename Math::Wide;
  const auto rounded = [](Wide value) {
    if constexpr (std::is_same_v<V, Wide>) {
      return value;
    } else {
      return Math::narrow(value);
    }
  };
  V x = argument;
  Wide sum{};
  if (Math::any(x <= 0)) {
    const Wide given = Math::wide(x);
    const Wide reflection = -std::numbers::pi / Math::tan(std::numbers::pi * given);
    sum = given < 0 ? reflection : given == 0 ? HUGE_VAL + sum : sum;
    x = x <= 0 ? 1 - x : x;
  }
  while (Math::any(x < 10)) {
    sum -= Math::wide(x < 10 ? 1 / x : V{});
    x = x < 10 ? x + 1 : x;
  }
  const Wide large = Math::wide(x), inverse = 1 / large, square = inverse * inverse;
  const Wide tail =
      polynomial(square, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12);
  const Wide logarithm = large == 10 ? std::numbers::ln10 + Wide{} : Math::wide(rounded(Math::log(large)));
  return rounded(sum + logarithm - 0.5 * inverse - square * tail);
}

// A standard gamma draw `x` of concentration `a`. torch computes all of it in double.
template <class Math>
struct GammaDraw {
  using Narrow = typename Math::Narrow;
  using Wide = typename Math::Wide;

  template <class T>
  PADDLIFY_PORTABLE static Region region(T x, T a, T /*total*/) {
    const int far = !(x < T{0.8F}), small = !(a > 8);
    return static_cast<Region>(far * (2 + small));
  }

  PADDLIFY_PORTABLE static Narrow slope(Region region, Narrow sample, Narrow concentration, Narrow /*total*/) {
    const Wide x = Math::wide(sample), a = Math::wide(concentration);
    if (region == Region::kNearZero) return Math::narrow(near_zero(x, a));
    return Math::narrow(region == Region::kSaddlePoint ? saddle_point(x, a) : fitted(x, a));
  }

  // From the power series of the distribution function.
  PADDLIFY_PORTABLE static Wide near_zero(Wide x, Wide a) {
    const Wide log_x = Math::log(x), offset = digamma<Math>(a) - log_x;
    Wide sum{}, term = 1 + Wide{};
    for (int n = 0; n < 6; ++n) {
      const Wide inverse = 1 / (a + static_cast<double>(n));
      sum += term * (offset + inverse) * inverse;
      term *= x * (-1.0 / (n + 1));
    }
    // At a = 0 the later terms are infinite too, with both signs.
    sum = a == 0 ? offset : sum;
    // torch gives zero where x to the power of a underflows.
    constexpr double kLogOfNothing = -1075 * std::numbers::ln2;
    return a * log_x < kLogOfNothing ? Wide{} : zero_for_nan(x * Math::exp(x) * sum);
  }

  PADDLIFY_PORTABLE static Wide saddle_point(Wide x, Wide a) {
    const Wide log_ratio = Math::log(x / a), root = Math::sqrt(8 * a), inverse_gap = 1 / (a - x);
    const Wide divergence = x - a - a * log_ratio, pull = 1 / (divergence * Math::sqrt(divergence));
    const Wide bend = log_ratio * (root * inverse_gap + (x < a ? -pull : pull));
    const Wide away = x * stirling(a) / root * (4 / root * (a + x) * inverse_gap * inverse_gap - bend);
    // That is singular at the mean, where a polynomial takes over.
    const Wide at_mean = polynomial(a, 1.0, 24.0, 288.0) *
                         polynomial(x, a * (107 + 1440 * a), 318 + 3600 * a, -720 - 65 / a) /
                         (1244160 * (a * a) * (a * a));
    return x < double{0.9F} * a ? away : x <= double{1.1F} * a ? at_mean : away;
  }

  PADDLIFY_PORTABLE static Wide fitted(Wide x, Wide a) {
    const Wide u = Math::log(x / a), v = Math::log(a);
    const Wide above = polynomial(u, polynomial(v, 0.16009398, -0.094634809, 0.025146376, -0.0030648343),
                                  polynomial(v, 0.53487893, 0.1298071, 0.065735949, -0.0015649758),
                                  polynomial(v, 0.040121004, -0.0065914022, -0.0026286047, -0.0013441777));
    const Wide below = polynomial(u, polynomial(v, 1.0, 0.32668115, 0.10406089, 0.0014179084),
                                  polynomial(v, 0.16639465, 0.020070113, -0.0035938915, -0.00058392623),
                                  polynomial(v, 0.017050642, -0.0021309326, 0.00085092367, -1.5247877e-07));
    return Math::exp(above / below);
  }
};

// A share `x` of a Dirichlet draw, which is a beta draw of concentrations `a` and `b`. torch computes the borders and
// the two series in the tensor's precision, and the rest in double.
template <class Math>
struct DirichletShare {
  using Narrow = typename Math::Narrow;
  using Wide = typename Math::Wide;

  template <class T>
  PADDLIFY_PORTABLE static Region region(T x, T a, T total) {
    const T spread = total * x * (1 - x);
    // Without branches, which draws would make unpredictable.
    const int low = int{x <= T{0.5}} & int{spread < T{2.5}}, high = int{x >= T{0.5}} & int{spread < T{0.75}};
    const int large = int{a > 6} & int{total - a > 6};
    return static_cast<Region>((1 - low) * (1 + (1 - high) * (2 - large)));
  }

  PADDLIFY_PORTABLE static Narrow slope(Region region, Narrow x, Narrow a, Narrow total) {
    if (region == Region::kNearZero) return zero_for_nan(near_zero(x, a, total - a));
    if (region == Region::kNearOne) return zero_for_nan(near_one(1 - x, a, total - a));
    const Wide share = Math::wide(x), own = Math::wide(a), all = Math::wide(total);
    return Math::narrow(region == Region::kSaddlePoint ? saddle_point(share, own, all - own) : fitted(share, own, all));
  }

  PADDLIFY_PORTABLE static Narrow power(Narrow base, Narrow exponent) {
    return Math::narrow(Math::pow(Math::wide(base), Math::wide(exponent)));
  }

  PADDLIFY_PORTABLE static Narrow near_zero(Narrow x, Narrow a, Narrow b) {
    const Narrow offset = digamma<Math>(a) - digamma<Math>(a + b) - Math::narrow(Math::log(Math::wide(x)));
    Narrow sum{}, n{}, term = 1 + n;
    for (int step = 0; step < 11; ++step) {
      sum += term / (a + n) * (offset + 1 / (a + n));
      n += 1;
      term *= (n - b) * x / n;
    }
    return x * power(1 - x, -b) * sum;
  }

  // The series in y = 1 - x. Its coefficients are polynomials in `a`, kept together with their derivatives.
  PADDLIFY_PORTABLE static Narrow near_one(Narrow y, Narrow a, Narrow b) {
    const Narrow offset = digamma<Math>(a + b) - digamma<Math>(a);
    Narrow sum{}, n{}, derivative{}, coefficient = 1 + n, term = 1 + n;
    for (int step = 0; step < 9; ++step) {
      sum += term / (b + n) * (derivative + offset * coefficient);
      n += 1;
      term *= -y / n;
      derivative = derivative * (a - n) + coefficient;
      coefficient *= a - n;
    }
    return power(1 - y, 1 - a) * sum;
  }

  PADDLIFY_PORTABLE static Wide saddle_point(Wide x, Wide a, Wide b) {
    const Wide total = a + b, y = 1 - x, excess = b * x - a * y, width = Math::sqrt(2 * a * b / total);
    const Wide log_ratio = Math::log(a / (total * x)), divergence = a * log_ratio + b * Math::log(b / (total * y));
    const Wide pull = 0.5 / (divergence * Math::sqrt(divergence));
    const Wide lead = (a * y * (2 * a + b) + x * b * b) * b / (width * total * total * excess * excess);
    const Wide away = (lead - log_ratio * (width / excess + (excess < 0 ? pull : -pull))) * x * stirling(a) *
                      stirling(b) / (width * stirling(total));
    // That is singular at the mean, where a polynomial takes over for a tenth of a standard deviation.
    const Wide at_mean =
        polynomial(a, 47 * x * b * b * b * b, b * b * b * (43 + (320 + 540 * b) * x), b * b * (177 + 540 * b - 270 * x),
                   b * (453 + 1620 * b * y - 455 * x), y * (1080 * b - 88)) *
        ((1 + 12 * a) * (1 + 12 * b) / (total * total * y)) / (12960 * a * a * a * b * b * (1 + 12 * total));
    return excess * excess * (total + 1) <= 0.01 * a * b ? at_mean : away;
  }

  // A rational correction to an analytic approximation.
  PADDLIFY_PORTABLE static Wide fitted(Wide x, Wide a, Wide total) {
    const Wide u = Math::log(x), v = Math::log(a) - u, w = Math::log(total) - v;
    const Wide above =
        polynomial(u,
                   polynomial(v, polynomial(w, 1.003668233, -0.01061107488, -0.0657888334, 0.01201642863),
                              polynomial(w, 0.6336835991, -0.3557432599, 0.05486251648, -0.001465281033),
                              polynomial(w, -0.03276231906, 0.004474107445, 0.002429354597, -0.0001557569013)),
                   polynomial(v, polynomial(w, 0.221950385, -0.3187676331, 0.01799915743, 0.01074823814),
                              polynomial(w, -0.2951249643, 0.06219954479, 0.01535556598, 0.001550077057),
                              polynomial(w, 0.02155310298, 0.004170831599, 0.001292462449, 6.976601077e-05)),
                   polynomial(v, polynomial(w, -0.05980841433, 0.008441916499, 0.01085618172, 0.002319392565),
                              polynomial(w, 0.02911413504, 0.01400243777, -0.002721828457, 0.000751041181),
                              polynomial(w, 0.005900514878, -0.001936558688, -9.495446725e-06, 5.385558597e-05)));
    const Wide below =
        polynomial(u,
                   polynomial(v, polynomial(w, 1.0, -0.02924021934, -0.04438342661, 0.007285809825),
                              polynomial(w, 0.6357567472, -0.3473456711, 0.05454656494, -0.002407477521),
                              polynomial(w, -0.03301322327, 0.004845219414, 0.00231480583, -0.0002307248149)),
                   polynomial(v, polynomial(w, 0.5925320577, -0.1757678135, 0.01505928619, 0.000564515273),
                              polynomial(w, 0.1014815858, -0.06589186703, 0.01272886114, -0.0007316646956),
                              polynomial(w, -0.007258481865, 0.001096195486, 0.0003934994223, -4.12701925e-05)),
                   polynomial(v, polynomial(w, 0.06469649321, -0.0236701437, 0.002902096474, -5.896963079e-05),
                              polynomial(w, 0.001925008108, -0.002869809258, 0.0008000589141, -6.063713228e-05),
                              polynomial(w, -0.0003477407336, 6.959756487e-05, 1.097287507e-05, -1.650964693e-06)));
    const Narrow gap = digamma<Math>(Math::narrow(total)) - digamma<Math>(Math::narrow(a));
    return above / below * x * Math::wide(gap) / (total - a);
  }
};

}  // namespace paddlify::kernels::slopes
