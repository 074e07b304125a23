#include "common/simd.hpp"
#include "gamma/formulas.hpp"
#include "gamma/slopes.hpp"

namespace paddlify::kernels::slopes {
namespace {

constexpr int64_t kLanes = simd::kLanes<double>, kBlock = 512;

template <class T>
struct VectorMath {
  using Narrow = simd::Vector<T, kLanes>;
  using Wide = simd::Doubles;

  template <class V>
  static Wide wide(V x) {
    return __builtin_convertvector(x, Wide);
  }
  static Narrow narrow(Wide x) { return __builtin_convertvector(x, Narrow); }
  template <class Mask>
  static bool any(Mask mask) {
    return simd::any(__builtin_convertvector(mask, simd::Vector<int64_t>));
  }
  static Wide log(Wide x) { return simd::log(x); }
  static Wide exp(Wide x) { return simd::exp(x); }
  static Wide pow(Wide x, Wide y) { return simd::pow(x, y); }
  static Wide sqrt(Wide x) { return simd::sqrt(x); }
  static Wide tan(Wide x) {
    return simd::each_lane(x, [](double lane) { return std::tan(lane); });
  }
};

// The draws of a block are sorted by region first, so that each vector pays for one formula.
template <class Formula, class T>
void block_slopes(const T* sample, const T* concentration, const T* total, T* slope, int64_t count) {
  std::uint16_t members[kRegions][kBlock] = {};
  int64_t sizes[kRegions] = {};
  for (int64_t at = 0; at < count; ++at) {
    const auto region = static_cast<std::size_t>(Formula::region(sample[at], concentration[at], total[at]));
    members[region][sizes[region]++] = static_cast<std::uint16_t>(at);
  }
  for (std::size_t region = 0; region < kRegions; ++region) {
    const int64_t size = sizes[region], vectors = (size + kLanes - 1) / kLanes;
    typename Formula::Narrow x[kBlock / kLanes], a[kBlock / kLanes], all[kBlock / kLanes];
    for (int64_t vector = 0; vector < vectors; ++vector) {
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        // Spare lanes repeat a draw, since the mathematics is slow outside a formula's region.
        const int64_t place = vector * kLanes + lane, at = members[region][place < size ? place : 0];
        x[vector][lane] = sample[at];
        a[vector][lane] = concentration[at];
        all[vector][lane] = total[at];
      }
    }
    for (int64_t vector = 0; vector < vectors; ++vector) {
      x[vector] = Formula::slope(static_cast<Region>(region), x[vector], a[vector], all[vector]);
    }
    for (int64_t vector = 0; vector < vectors; ++vector) {
      for (int64_t lane = 0; lane < kLanes && vector * kLanes + lane < size; ++lane) {
        slope[members[region][vector * kLanes + lane]] = x[vector][lane];
      }
    }
  }
}

template <class T>
void range_slopes(const Draws& draws, int64_t begin, int64_t end) {
  for (int64_t first = begin; first < end; first += kBlock) {
    const int64_t count = end - first < kBlock ? end - first : kBlock;
    const T *sample = draws.sample.data<T>() + first, *concentration = draws.concentration.data<T>() + first;
    T* slope = draws.slope.data<T>() + first;
    if (!draws.total) {
      block_slopes<GammaDraw<VectorMath<T>>>(sample, concentration, concentration, slope, count);
      continue;
    }
    T totals[kBlock];
    const T* total = draws.total.data<T>() + first / draws.shares;
    for (int64_t at = 0, share = first % draws.shares; at < count; ++at) {
      totals[at] = *total;
      if (++share == draws.shares) {
        share = 0;
        ++total;
      }
    }
    block_slopes<DirichletShare<VectorMath<T>>>(sample, concentration, totals, slope, count);
  }
}

}  // namespace

template <Isa>
void find_some_slopes(const Draws& draws, int64_t begin, int64_t end) {
  with_real(draws.sample, [&]<class T>(T) { range_slopes<T>(draws, begin, end); });
}

template void find_some_slopes<kIsa>(const Draws&, int64_t, int64_t);

}  // namespace paddlify::kernels::slopes
