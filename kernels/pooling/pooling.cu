// A thread for each window going forward, and for each cell going backward, so that no sum depends on timing.
#include "common/launch.cuh"
#include "pooling/pooling.hpp"

namespace paddlify::kernels::pooling {
namespace {

template <class T>
PADDLIFY_PORTABLE T raised(T base, T power) {
  return power == 1 ? base : power == 2 ? base * base : power == T{0.5} ? std::sqrt(base) : std::pow(base, power);
}

template <class T>
void launch(const Call& call, const MaxPool& task) {
  const Windows windows = task.windows;
  const T* input = task.input.data<T>();
  T* output = task.output.data<T>();
  int64_t* indices = task.indices.data<int64_t>();
  device::for_each(call, task.output.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const T* plane = input + item / windows.plane_windows() * windows.plane_cells();
    const int64_t cell = maximum_position(windows, plane, windows.window_at(item % windows.plane_windows()));
    output[item] = plane[cell];
    if (indices != nullptr) indices[item] = cell;
  });
}

template <class T>
void launch(const Call& call, const MaxPoolBackward& task) {
  const Windows windows = task.windows;
  const T* gradients = task.output_gradient.data<T>();
  const int64_t* indices = task.indices.data<int64_t>();
  T* result = task.input_gradient.data<T>();
  device::for_each(call, task.input_gradient.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t cell = item % windows.plane_cells(), first = item / windows.plane_cells() * windows.plane_windows();
    Wide<T> sum = 0;
    windows.for_windows(cell, [&](int64_t window) {
      if (indices[first + window] == cell) sum += widen(gradients[first + window]);
    });
    result[item] = narrow<T>(sum);
  });
}

template <class T>
void launch(const Call& call, const LpPool& task) {
  using Real = Wide<T>;
  const Windows windows = task.windows;
  const auto power = static_cast<Real>(task.power), root = static_cast<Real>(1 / task.power);
  const auto root_less_one = static_cast<Real>(1 / task.power - 1);
  const T* input = task.input.data<T>();
  T* output = task.output.data<T>();
  Real* slopes = task.slopes.data<Real>();
  device::for_each(call, task.output.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const T* plane = input + item / windows.plane_windows() * windows.plane_cells();
    const Place window = windows.window_at(item % windows.plane_windows());
    const Real scale = overhang_scale<Real>(windows.depth, window.z) * overhang_scale<Real>(windows.height, window.y) *
                       overhang_scale<Real>(windows.width, window.x);
    Real sum = 0;
    windows.for_cells(window, [&](int64_t cell) { sum += raised(widen(plane[cell]), power); });
    sum *= scale;
    output[item] = narrow<T>(raised(sum, root));
    if (slopes != nullptr) slopes[item] = sum == 0 ? 0 : raised(sum, root_less_one) * scale;
  });
}

template <class T>
void launch(const Call& call, const LpPoolBackward& task) {
  using Real = Wide<T>;
  const Windows windows = task.windows;
  const auto power_less_one = static_cast<Real>(task.power - 1);
  const T* gradients = task.output_gradient.data<T>();
  const T* input = task.input.data<T>();
  const Real* slopes = task.slopes.data<Real>();
  T* result = task.input_gradient.data<T>();
  device::for_each(call, task.input.count(), [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t first = item / windows.plane_cells() * windows.plane_windows();
    Real sum = 0;
    windows.for_windows(item % windows.plane_cells(), [&](int64_t window) {
      if (slopes[first + window] != 0) sum += slopes[first + window] * widen(gradients[first + window]);
    });
    result[item] = narrow<T>(sum * raised(widen(input[item]), power_less_one));
  });
}

}  // namespace

void compute(const Call& call, const MaxPool& task) {
  with_real_or_half(task.input, [&]<class T>(T) { launch<T>(call, task); });
}

void compute(const Call& call, const MaxPoolBackward& task) {
  with_real_or_half(task.input_gradient, [&]<class T>(T) { launch<T>(call, task); });
}

void compute(const Call& call, const LpPool& task) {
  with_real_or_half(task.input, [&]<class T>(T) { launch<T>(call, task); });
}

void compute(const Call& call, const LpPoolBackward& task) {
  with_real_or_half(task.input, [&]<class T>(T) { launch<T>(call, task); });
}

}  // namespace paddlify::kernels::pooling
