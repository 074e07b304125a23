// Vectors run along the channels if each is one cell, and otherwise along the cells.
#include "common/vector_loops.hpp"
#include "normalization/groups.hpp"

namespace paddlify::kernels::normalization {
namespace {

using simd::each_vector, simd::kLanes, simd::load_or, simd::load_some, simd::store_some, simd::sum_vectors,
    simd::Vector;

// Out of line, because beside its caller's values the sums do not all stay in AVX2's registers.
template <class T>
[[gnu::noinline, gnu::flatten]] simd::Sums sum_differences(const T* x, int64_t length, T from) {
  return sum_vectors<T>(length, [&](int64_t at, int64_t count, Vector<T>& sum, Vector<T>& squares) {
    simd::fetch_ahead(x + at);
    const Vector<T> difference = load_some(x + at, count, from) - from;
    sum += difference;
    squares += difference * difference;
  });
}

// One pass, from the first element as the rough mean, unless that proves too far off to keep the precision.
template <class T>
Statistics<T> statistics_of(const Groups<T>& problem, const T* x, double eps) {
  const auto length = static_cast<double>(problem.length);
  T rough = x[0];
  for (bool first = true;; first = false) {
    const simd::Sums sums = sum_differences(x, problem.length, rough);
    const bool far = sums.first * sums.first > 0.8 * length * sums.second || std::isinf(sums.second);
    if (!(first && far)) return problem.refined(rough, sums.first, sums.second, eps);
    rough = static_cast<T>(rough + sums.first / length);
  }
}

// Calls `body(at, count, weights, biases)` for the vectors of a row. They may overlap, since a part of one is slow to
// store.
template <class T, class Body>
void each_weighted_vector(const Groups<T>& problem, int64_t row, const T* bias, const Body& body) {
  const int64_t first = problem.first_channel(row), cells = problem.cells;
  const T* weight = problem.weight;
  if (cells == 1) {
    return each_vector<T>(0, problem.width, [&](int64_t at, int64_t count) {
      body(at, count, load_or(weight, first + at, count, T{1}), load_or(bias, first + at, count, T{}));
    });
  }
  for (int64_t channel = 0; channel < problem.width; ++channel) {
    const Vector<T> weights = simd::splat(problem.weight_of(first + channel));
    const Vector<T> biases = simd::splat(bias == nullptr ? T{} : bias[first + channel]);
    const int64_t begin = channel * cells;
    if (cells < kLanes<T>) {
      body(begin, cells, weights, biases);
      continue;
    }
    const int64_t last = begin + cells - kLanes<T>;
    for (int64_t at = begin; at < last; at += kLanes<T>) body(at, kLanes<T>, weights, biases);
    body(last, kLanes<T>, weights, biases);
  }
}

// The row's sums of the pull, and of the pull times the unit value.
template <class T>
simd::Sums sum_pulls(const Groups<T>& problem, int64_t row, const T* x, const T* gradient, T* weight_sums,
                     T* bias_sums) {
  const Statistics<T> statistics = problem.statistics[row];
  const int64_t first = problem.first_channel(row);
  if (problem.cells == 1) {
    const T* weight = problem.weight;
    return sum_vectors<T>(problem.width, [&](int64_t at, int64_t count, Vector<T>& pulls, Vector<T>& alongs) {
      const int64_t channel = first + at;
      simd::fetch_ahead(x + at);
      simd::fetch_ahead(gradient + at);
      const Vector<T> plain = load_some(gradient + at, count);
      const Vector<T> along = plain * statistics.unit(load_some(x + at, count, statistics.mean));
      const Vector<T> weights = load_or(weight, channel, count, T{1});
      pulls += plain * weights;
      alongs += along * weights;
      store_some(bias_sums + channel, load_some(bias_sums + channel, count) + plain, count);
      store_some(weight_sums + channel, load_some(weight_sums + channel, count) + along, count);
    });
  }
  simd::Sums totals{};
  const int64_t cells = problem.cells;
  for (int64_t channel = first; channel < first + problem.width; ++channel, x += cells, gradient += cells) {
    const simd::Sums own = sum_vectors<T>(cells, [&](int64_t at, int64_t count, Vector<T>& plains, Vector<T>& alongs) {
      simd::fetch_ahead(x + at);
      simd::fetch_ahead(gradient + at);
      const Vector<T> plain = load_some(gradient + at, count);
      plains += plain;
      alongs += plain * (load_some(x + at, count, statistics.mean) - statistics.mean);
    });
    const double along = own.second * statistics.inverse_deviation;
    bias_sums[channel] += static_cast<T>(own.first);
    weight_sums[channel] += static_cast<T>(along);
    totals.first += own.first * problem.weight_of(channel);
    totals.second += along * problem.weight_of(channel);
  }
  return totals;
}

}  // namespace

template <Isa, class T>
[[gnu::flatten]] void normalize_row(const Groups<T>& problem, int64_t row, const T* bias, double eps, T* output) {
  const T* x = problem.input + row * problem.length;
  T* result = output + row * problem.length;
  const Statistics<T> statistics = problem.statistics[row] = statistics_of(problem, x, eps);
  each_weighted_vector(problem, row, bias, [&](int64_t at, int64_t count, Vector<T> weights, Vector<T> biases) {
    simd::fetch_ahead(result + at);
    store_some(result + at, statistics.unit(load_some(x + at, count)) * weights + biases, count);
  });
}

template <Isa, class T>
[[gnu::flatten]] void pull_row(const Groups<T>& problem, int64_t row, const T* output_gradient, T* input_gradient,
                               T* weight_sums, T* bias_sums) {
  const int64_t start = row * problem.length;
  const T *x = problem.input + start, *gradient = output_gradient + start;
  const simd::Sums sums = sum_pulls(problem, row, x, gradient, weight_sums, bias_sums);
  if (input_gradient == nullptr) return;
  const Statistics<T> statistics = problem.statistics[row];
  const double share = 1 / static_cast<double>(problem.length);
  const auto mean_pull = static_cast<T>(sums.first * share), mean_along = static_cast<T>(sums.second * share);
  T* result = input_gradient + start;
  each_weighted_vector<T>(problem, row, nullptr, [&](int64_t at, int64_t count, Vector<T> weights, Vector<T>) {
    const Vector<T> pull = load_some(gradient + at, count) * weights;
    simd::fetch_ahead(result + at);
    store_some(result + at, statistics.input_gradient(load_some(x + at, count), pull, mean_pull, mean_along), count);
  });
}

template void normalize_row<kIsa>(const Groups<float>&, int64_t, const float*, double, float*);
template void normalize_row<kIsa>(const Groups<double>&, int64_t, const double*, double, double*);
template void pull_row<kIsa>(const Groups<float>&, int64_t, const float*, float*, float*, float*);
template void pull_row<kIsa>(const Groups<double>&, int64_t, const double*, double*, double*, double*);

}  // namespace paddlify::kernels::normalization
