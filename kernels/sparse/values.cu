#include "sparse/holds.cuh"
#include "sparse/values.hpp"

namespace paddlify::kernels::sparse {
namespace {

using Numbers = device::Scratch<int64_t>;

// Three running sums in one array: the entries of the left list, the right list and the result before each step.
struct Walk {
  Operation operation;
  const std::uint8_t* steps;
  int64_t count;
  const int64_t* sums;
  Counts totals;

  PADDLIFY_PORTABLE Counts before(int64_t step) const {
    return {sums[step], sums[count + step] - totals.left, sums[2 * count + step] - totals.left - totals.right};
  }
};

Walk checked_walk(const Call& call, const Combination& work, int64_t* sums) {
  const Operation operation = work.operation;
  const std::uint8_t* steps = work.steps.data<std::uint8_t>();
  const int64_t count = work.steps.count();
  device::fill_with_zeros(call, sums + 3 * count, sizeof *sums);
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t step) {
    sums[step] = takes_left(steps[step]);
    sums[count + step] = takes_right(steps[step]);
    sums[2 * count + step] = is_kept(operation, steps[step]);
  });
  device::exclusive_sum(call, sums, sums, 3 * count + 1);
  const int64_t left = device::read(call, sums + count), operands = device::read(call, sums + 2 * count);
  const Counts totals{left, operands - left, device::read(call, sums + 3 * count) - operands};
  work.require_counts(totals);
  return {operation, steps, count, sums, totals};
}

void copy_coordinates(const Call& call, const Combination& work, const Walk walk) {
  const int64_t *left = work.left_coordinates.data<int64_t>(), *right = work.right_coordinates.data<int64_t>();
  int64_t* to = work.coordinates.data<int64_t>();
  device::for_each(call, work.coordinates.size(0) * walk.count, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t axis = item / walk.count, step = item % walk.count;
    if (!is_kept(walk.operation, walk.steps[step])) return;
    const Counts at = walk.before(step);
    to[axis * walk.totals.result + at.result] = takes_left(walk.steps[step])
                                                    ? left[axis * walk.totals.left + at.left]
                                                    : right[axis * walk.totals.right + at.right];
  });
}

template <class T>
void combine_values(const Call& call, const Combination& work, const Walk walk) {
  const T *left = work.left.data<T>(), *right = work.right.data<T>();
  T *result = work.result.data<T>(), *left_gradient = work.left_gradient.data<T>();
  T* right_gradient = work.right_gradient.data<T>();
  const int64_t width = work.width;
  const auto alpha = static_cast<Wide<T>>(work.alpha);
  const bool forward = static_cast<bool>(work.coordinates);
  device::for_each(call, walk.count * width, [=] PADDLIFY_DEVICE(int64_t item) {
    const int step = walk.steps[item / width];
    const Counts entry = walk.before(item / width);
    const int64_t column = item % width, i = entry.left * width + column, j = entry.right * width + column;
    const int64_t k = entry.result * width + column;
    const Wide<T> zero = 0, a = takes_left(step) && left != nullptr ? widen(left[i]) : zero;
    const Wide<T> b = takes_right(step) && right != nullptr ? widen(right[j]) : zero;
    const bool kept = is_kept(walk.operation, step);
    if (forward) {
      if (kept) result[k] = narrow<T>(combined(walk.operation, a, b, takes_right(step) ? alpha : zero));
      return;
    }
    if (takes_left(step) && left_gradient != nullptr) {
      left_gradient[i] = narrow<T>(kept ? gradient_of(false, walk.operation, widen(result[k]), a, b, alpha) : zero);
    }
    if (takes_right(step) && right_gradient != nullptr) {
      right_gradient[j] = narrow<T>(kept ? gradient_of(true, walk.operation, widen(result[k]), a, b, alpha) : zero);
    }
  });
}

void require_places(const Call& call, const Tensor& places, int64_t count) {
  const int64_t* place = places.data<int64_t>();
  const auto valid = [=] PADDLIFY_DEVICE(int64_t entry) { return valid_place(place[entry], count); };
  require(holds_for_all(call, places.count(), valid), "places", kBadPlaces);
}

template <class T>
void gather(const Call& call, const T* values, const int64_t* places, int64_t width, const Tensor& result) {
  T* to = result.data<T>();
  device::for_each(call, result.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t place = places[item / width];
    to[item] = place < 0 ? T{} : values[place * width + item % width];
  });
}

// The first entry of each run of equal places sums the run. Atomic sums would differ from call to call.
template <class T>
void sum_runs(const Call& call, const Tensor& values, const int64_t* sorted, const int64_t* order, int64_t width,
              const Tensor& result) {
  const T* from = values.data<T>();
  T* sums = result.data<T>();
  const int64_t entries = values.size(0);
  device::fill_with_zeros(call, sums, result.count() * int64_t{sizeof(T)});
  device::for_each(call, values.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t first = item / width, column = item % width, place = sorted[first];
    if (place < 0 || (first > 0 && sorted[first - 1] == place)) return;
    Wide<T> sum = 0;
    for (int64_t at = first; at < entries && sorted[at] == place; ++at) sum += widen(from[order[at] * width + column]);
    sums[place * width + column] = narrow<T>(sum);
  });
}

}  // namespace

void combine(const Call& call, const Combination& work) {
  const Numbers sums(call, 3 * work.steps.count() + 1);
  const Walk walk = checked_walk(call, work, sums.data());
  with_real_or_half(work.result, [&]<class T>(T) { combine_values<T>(call, work, walk); });
  if (work.coordinates) copy_coordinates(call, work, walk);
}

void take(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result) {
  require_places(call, places, values.size(0));
  with_real_or_half(values, [&]<class T>(T) { gather(call, values.data<T>(), places.data<int64_t>(), width, result); });
}

void add_into(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result) {
  require_places(call, places, result.size(0));
  const int64_t entries = places.count();
  const Numbers memory(call, 3 * entries);
  int64_t *sorted = memory.data(), *order = sorted + entries, *numbers = order + entries;
  device::for_each(call, entries, [=] PADDLIFY_DEVICE(int64_t entry) { numbers[entry] = entry; });
  device::sort_pairs(call, places.data<int64_t>(), sorted, numbers, order, entries);
  with_real_or_half(values, [&]<class T>(T) { sum_runs<T>(call, values, sorted, order, width, result); });
}

}  // namespace paddlify::kernels::sparse
