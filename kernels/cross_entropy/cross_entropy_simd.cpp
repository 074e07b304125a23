// Vectors run along the classes if a sample is one position, and otherwise along the cells.
#include "common/vector_loops.hpp"
#include "cross_entropy/cross_entropy.hpp"

namespace paddlify::kernels::cross_entropy {
namespace {

using simd::across_lanes, simd::each_vector, simd::exponential, simd::fetch, simd::fetch_ahead, simd::sum_vectors;
using simd::load, simd::load_or, simd::load_some, simd::splat, simd::store, simd::store_some, simd::Vector;

template <class T>
constexpr T kLowest = static_cast<T>(-INFINITY);

// NaN may be lost here, since it shows in the sum of the exponentials.
constexpr auto kHigher = [](auto a, auto b) { return a > b ? a : b; };

// Four vectors a step, so that the loop does not wait for each comparison in turn.
template <class T>
T highest(const T* x, int64_t length) {
  constexpr int64_t kLanes = simd::kLanes<T>;
  const auto of_two = [](const T* from) { return kHigher(load(from), load(from + kLanes)); };
  Vector<T> peaks = splat(kLowest<T>);
  int64_t done = 0;
  for (; done + 4 * kLanes <= length; done += 4 * kLanes) {
    peaks = kHigher(peaks, kHigher(of_two(x + done), of_two(x + done + 2 * kLanes)));
  }
  each_vector<T>(done, length,
                 [&](int64_t at, int64_t count) { peaks = kHigher(peaks, load_some(x + at, count, kLowest<T>)); });
  return across_lanes<T>(peaks, kHigher);
}

template <class T>
void summarize_row(const CrossEntropy<T> problem, int64_t position, T* spread) {
  const T* x = problem.input + position * problem.classes;
  const T* next = position + 1 < problem.positions ? x + problem.classes : x;
  const T peak = highest(x, problem.classes);
  const simd::Sums sums =
      sum_vectors<T>(problem.classes, [&](int64_t at, int64_t count, Vector<T>& sum, Vector<T>& weighted) {
        fetch(next + at);
        sum += exponential(load_some(x + at, count, kLowest<T>) - peak);
        if (problem.doubt != 0)
          weighted += (load_some(x + at, count, peak) - peak) * load_or(problem.weight, at, count, T{1});
      });
  problem.peaks[position] = peak;
  problem.log_sums[position] = static_cast<T>(std::log(sums.first));
  *spread = static_cast<T>(sums.second);
}

template <class T>
void summarize_cells(const CrossEntropy<T> problem, int64_t first, int64_t cells, T* spreads) {
  // A short sum of its own for each run of classes keeps the rounding of a large vocabulary small.
  constexpr int64_t kRun = 256;
  const T* scores = problem.input + problem.origin(first);
  alignas(Vector<T>) T peaks[kTile], sums[kTile], run_sums[kTile], run_spreads[kTile];
  each_vector<T>(0, cells, [&](int64_t at, int64_t) {
    store(peaks + at, splat(kLowest<T>));
    for (T* zeroed : {sums, run_sums, spreads, run_spreads}) store(zeroed + at, Vector<T>{});
  });
  for (int64_t label = 0; label < problem.classes; ++label) {
    const T* x = scores + label * problem.cells;
    each_vector<T>(0, cells, [&](int64_t at, int64_t count) {
      store(peaks + at, kHigher(load(peaks + at), load_some(x + at, count)));
    });
  }
  const int64_t ahead = first % problem.cells + 2 * cells <= problem.cells ? cells : 0;
  for (int64_t label = 0; label < problem.classes; ++label) {
    const T *x = scores + label * problem.cells, weight = problem.weight_of(label);
    each_vector<T>(0, cells, [&](int64_t at, int64_t count) {
      fetch(x + ahead + at);
      const Vector<T> shifted = load_some(x + at, count) - load(peaks + at);
      if (problem.doubt != 0) store(run_spreads + at, load(run_spreads + at) + shifted * weight);
      store(run_sums + at, exponential(shifted) + load(run_sums + at));
    });
    if ((label + 1) % kRun != 0 && label + 1 != problem.classes) continue;
    each_vector<T>(0, cells, [&](int64_t at, int64_t) {
      store(sums + at, load(sums + at) + load(run_sums + at));
      store(spreads + at, load(spreads + at) + load(run_spreads + at));
      for (T* zeroed : {run_sums, run_spreads}) store(zeroed + at, Vector<T>{});
    });
  }
  each_vector<T>(0, cells, [&](int64_t at, int64_t count) {
    store_some(problem.peaks + first + at, load(peaks + at), count);
    store_some(problem.log_sums + first + at, simd::log(load(sums + at)), count);
  });
}

}  // namespace

template <Isa, class T>
[[gnu::flatten]] void summarize_tile(const CrossEntropy<T>& problem, int64_t first, int64_t count, T* spreads) {
  if (problem.cells == 1) return summarize_row(problem, first, spreads);
  summarize_cells(problem, first, count, spreads);
}

template <Isa, class T>
[[gnu::flatten]] void pull_tile(const CrossEntropy<T>& problem, int64_t first, int64_t count, const T* all,
                                const T* each, T* input_gradient) {
  const T *x = problem.input + problem.origin(first), *weight = problem.weight;
  const T *peaks = problem.peaks + first, *log_sums = problem.log_sums + first;
  T* result = input_gradient + problem.origin(first);
  if (problem.cells == 1) {
    const T peak = *peaks, log_sum = *log_sums, own_all = *all, own_each = *each;
    return each_vector<T>(0, problem.classes, [&](int64_t at, int64_t lanes) {
      fetch_ahead(x + at);
      fetch_ahead(result + at);
      const Vector<T> probability = exponential(load_some(x + at, lanes, peak) - peak - log_sum);
      store_some(result + at, probability * own_all - load_or(weight, at, lanes, T{1}) * own_each, lanes);
    });
  }
  const int64_t cells = problem.cells, classes = problem.classes;
  for (int64_t label = 0; label < classes; ++label) {
    const T own_weight = problem.weight_of(label);
    const int64_t origin = label * cells, next = label + 1 < classes ? origin + cells : origin;
    each_vector<T>(0, count, [&](int64_t at, int64_t lanes) {
      fetch(x + next + at);
      fetch(result + next + at);
      const auto part = [&](const T* values) { return load_some(values + at, lanes); };
      const Vector<T> probability = exponential(part(x + origin) - part(peaks) - part(log_sums));
      store_some(result + origin + at, probability * part(all) - own_weight * part(each), lanes);
    });
  }
}

template void summarize_tile<kIsa>(const CrossEntropy<float>&, int64_t, int64_t, float*);
template void summarize_tile<kIsa>(const CrossEntropy<double>&, int64_t, int64_t, double*);
template void pull_tile<kIsa>(const CrossEntropy<float>&, int64_t, int64_t, const float*, const float*, float*);
template void pull_tile<kIsa>(const CrossEntropy<double>&, int64_t, int64_t, const double*, const double*, double*);

}  // namespace paddlify::kernels::cross_entropy
