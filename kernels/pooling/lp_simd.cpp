// LP pooling a plane at a time, one axis after another, so that each power is taken once and stays in the cache.
#include <algorithm>
#include <memory>

#include "pooling/lanes.hpp"
#include "pooling/pooling.hpp"

namespace paddlify::kernels::pooling {
namespace {

// Stores `finish(x ** power, x, at)` for each vector `x` of `from`. The usual powers are products and square roots.
template <class T, class Finish>
void raise(const T* from, int64_t count, double power, T* to, const Finish& finish) {
  using V = Vector<T>;
  const V exponent = simd::splat(static_cast<T>(power));
  const auto raised = [&](V x) {
    if (power == 2) return x * x;
    if (power == 1) return x;
    if (power == 0.5) return simd::sqrt(x);
    if (power == -0.5) return 1 / simd::sqrt(x);
    if (power == 0) return simd::splat(T{1});
    if (power == 3) return x * x * x;
    if (power == 4) return (x * x) * (x * x);
    // The vector routine falls back to scalar code for a zero, and ReLU makes many.
    const V result = simd::pow(x == 0 ? simd::splat(T{1}) : x, exponent);
    return x == 0 ? (power > 0 ? x : 1 / x) : result;
  };
  for (int64_t at = 0; at < count; at += kLanes<T>) {
    const V x = simd::load_some(from + at, count - at, T{1});
    simd::store_some(to + at, finish(raised(x), x, at), count - at);
  }
}

template <class T>
void raise(const T* from, int64_t count, double power, T* to) {
  raise(from, count, power, to, [](Vector<T> result, Vector<T>, int64_t) { return result; });
}

// Zeroed, with room for whole vectors after the last element.
template <class T>
std::unique_ptr<T[]> scratch(int64_t count) {
  return std::make_unique<T[]>(static_cast<std::size_t>(count + (kWidestShuffle + 1) * kLanes<T>));
}

// Sums over the windows of one row, in which the cells past the end are zero.
template <class T, int Stride>
void sum_along_row(const Axis& width, const T* row, T* sums) {
  if constexpr (Stride > 0) {
    for (int64_t window = 0; window < width.count; window += kLanes<T>) {
      Vector<T> sum{};
      for (int64_t x = 0; x < width.kernel; ++x) sum += load_spaced<Stride>(row + window * Stride + x, Stride);
      simd::store(sums + window, sum);
    }
  } else {
    for (int64_t window = 0; window < width.count; ++window) {
      const Span xs = width.cells(window);
      Vector<T> sum{};
      for (int64_t x = xs.begin; x < xs.end; x += kLanes<T>) sum += simd::load_some(row + x, xs.end - x);
      sums[window] = fold<T>(sum, [](auto a, auto b) { return a + b; })[0];
    }
  }
}

// Small planes are taken several at a time, so that the roots fill whole vectors.
int64_t planes_at_once(const Windows& windows) {
  return std::clamp<int64_t>(4096 / windows.plane_cells(), 1, windows.planes);
}

// The scale of every window of some planes.
template <class T>
std::unique_ptr<T[]> overhang_scales(const Windows& windows, int64_t planes) {
  auto scales = scratch<T>(planes * windows.plane_windows());
  T* next = scales.get();
  for (int64_t z = 0; z < windows.depth.count; ++z) {
    for (int64_t y = 0; y < windows.height.count; ++y) {
      const T scale = overhang_scale<T>(windows.depth, z) * overhang_scale<T>(windows.height, y);
      next = std::fill_n(next, windows.width.count - 1, scale);
      *next++ = scale * overhang_scale<T>(windows.width, windows.width.count - 1);
    }
  }
  for (int64_t plane = 1; plane < planes; ++plane) next = std::copy_n(scales.get(), windows.plane_windows(), next);
  return scales;
}

template <class T>
void sum_plane(const Windows& windows, const T* powers, T* row, T* sums) {
  const Axis& width = windows.width;
  auto* along_row = sum_along_row<T, 0>;
  if (width.count > 1) with_stride(width.stride, [&](auto stride) { along_row = sum_along_row<T, stride()>; });
  for (int64_t window_z = 0; window_z < windows.depth.count; ++window_z) {
    for (int64_t window_y = 0; window_y < windows.height.count; ++window_y, sums += width.count) {
      const Span zs = windows.depth.cells(window_z), ys = windows.height.cells(window_y);
      for (int64_t x = 0; x < width.size; x += kLanes<T>) {
        Vector<T> sum{};
        for (int64_t z = zs.begin; z < zs.end; ++z) {
          for (int64_t y = ys.begin; y < ys.end; ++y) sum += simd::load(powers + windows.row_start(z, y) + x);
        }
        const auto left = static_cast<Whole<T>>(std::min(width.size - x, kLanes<T>));
        simd::store(row + x, lane_numbers<Whole<T>>() < left ? sum : Vector<T>{});
      }
      along_row(width, row, sums);
    }
  }
}

template <class T>
void pool(const Call& call, const LpPool& task) {
  const Windows& windows = task.windows;
  const int64_t cells = windows.plane_cells(), count = windows.plane_windows();
  const int64_t group = planes_at_once(windows);
  const auto scales = overhang_scales<T>(windows, group);
  parallel_for(call, windows.planes, grain_for(cells), [&](int64_t begin, int64_t end) {
    const auto powers = scratch<T>(group * cells), row = scratch<T>(windows.width.size + windows.width.kernel);
    const auto sums = scratch<T>(group * count);
    for (int64_t first = begin; first < end; first += group) {
      const int64_t planes = std::min(group, end - first), total = planes * count;
      raise(task.input.data<T>() + first * cells, planes * cells, task.power, powers.get());
      for (int64_t plane = 0; plane < planes; ++plane) {
        sum_plane(windows, powers.get() + plane * cells, row.get(), sums.get() + plane * count);
      }
      for (int64_t at = 0; at < total; at += kLanes<T>) {
        simd::store(sums.get() + at, simd::load(sums.get() + at) * simd::load(scales.get() + at));
      }
      raise(sums.get(), total, 1 / task.power, task.output.data<T>() + first * count);
      if (!task.slopes) continue;
      raise(sums.get(), total, 1 / task.power - 1, task.slopes.data<T>() + first * count,
            [&](Vector<T> slope, Vector<T> sum, int64_t at) {
              return sum == 0 ? Vector<T>{} : slope * simd::load(scales.get() + at);
            });
    }
  });
}

// Adds slope times gradient to each cell of each window.
template <class T>
void spread_plane(const Windows& windows, const T* slopes, const T* gradients, T* row, T* sums) {
  const Axis& width = windows.width;
  for (int64_t window_z = 0; window_z < windows.depth.count; ++window_z) {
    for (int64_t window_y = 0; window_y < windows.height.count; ++window_y) {
      std::fill_n(row, width.size, T{});
      for (int64_t window = 0; window < width.count; ++window, ++slopes, ++gradients) {
        const T share = *slopes == 0 ? 0 : *slopes * *gradients;
        for (int64_t x = 0; x < width.kernel; ++x) row[window * width.stride + x] += share;
      }
      // What overhangs the end must not reach the next row.
      std::fill_n(row + width.size, width.kernel, T{});
      const Span zs = windows.depth.cells(window_z), ys = windows.height.cells(window_y);
      for (int64_t z = zs.begin; z < zs.end; ++z) {
        for (int64_t y = ys.begin; y < ys.end; ++y) {
          T* to = sums + windows.row_start(z, y);
          for (int64_t x = 0; x < width.size; x += kLanes<T>) {
            simd::store(to + x, simd::load(to + x) + simd::load(row + x));
          }
        }
      }
    }
  }
}

template <class T>
void pool_backward(const Call& call, const LpPoolBackward& task) {
  const Windows& windows = task.windows;
  const int64_t cells = windows.plane_cells(), count = windows.plane_windows();
  parallel_for(call, windows.planes, grain_for(cells), [&](int64_t begin, int64_t end) {
    const auto sums = scratch<T>(cells), row = scratch<T>(windows.width.size + windows.width.kernel);
    for (int64_t plane = begin; plane < end; ++plane) {
      std::fill_n(sums.get(), cells, T{});
      spread_plane(windows, task.slopes.data<T>() + plane * count, task.output_gradient.data<T>() + plane * count,
                   row.get(), sums.get());
      raise(task.input.data<T>() + plane * cells, cells, task.power - 1, task.input_gradient.data<T>() + plane * cells,
            [&](Vector<T> power, Vector<T>, int64_t at) { return power * simd::load(sums.get() + at); });
    }
  });
}

}  // namespace

template <Isa>
void compute_on(const Call& call, const LpPool& task) {
  with_real(task.input, [&]<class T>(T) { pool<T>(call, task); });
}

template <Isa>
void compute_on(const Call& call, const LpPoolBackward& task) {
  with_real(task.input, [&]<class T>(T) { pool_backward<T>(call, task); });
}

template void compute_on<kIsa>(const Call&, const LpPool&);
template void compute_on<kIsa>(const Call&, const LpPoolBackward&);

}  // namespace paddlify::kernels::pooling
