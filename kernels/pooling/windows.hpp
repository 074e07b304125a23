// Where the windows of a pooling lie, and what one window gives. Shared by the CPU and the GPU.
#pragma once

#include "common/elements.hpp"

namespace paddlify::kernels::pooling {

struct Span {
  int64_t begin, end;
};

struct Axis {
  int64_t size = 1, count = 1, kernel = 1, stride = 1, padding = 0, dilation = 1;

  PADDLIFY_PORTABLE int64_t reach() const { return (kernel - 1) * dilation + 1; }

  // The cells of a window that lie in the input: from `begin` to before `end`, `dilation` apart.
  PADDLIFY_PORTABLE Span cells(int64_t window) const {
    const int64_t start = window * stride - padding, end = start + reach();
    int64_t begin = start;
    if (start < 0) begin = dilation == 1 ? 0 : start + (dilation - 1 - start) / dilation * dilation;
    return {begin, end < size ? end : size};
  }

  // The windows that stretch over a cell, whether or not their dilation skips it.
  PADDLIFY_PORTABLE Span windows(int64_t cell) const {
    const int64_t padded = cell + padding, end = padded / stride + 1;
    return {padded < reach() ? 0 : (padded - reach()) / stride + 1, end < count ? end : count};
  }
};

// A cell or a window of a plane.
struct Place {
  int64_t z, y, x;
};

// Poolings of fewer dimensions have leading axes of size 1.
struct Windows {
  int64_t planes = 1;
  Axis depth, height, width;

  PADDLIFY_PORTABLE int64_t plane_cells() const { return depth.size * height.size * width.size; }
  PADDLIFY_PORTABLE int64_t plane_windows() const { return depth.count * height.count * width.count; }
  PADDLIFY_PORTABLE int64_t kernel_cells() const { return depth.kernel * height.kernel * width.kernel; }
  PADDLIFY_PORTABLE int64_t row_start(int64_t z, int64_t y) const { return (z * height.size + y) * width.size; }

  PADDLIFY_PORTABLE Place window_at(int64_t flat) const {
    return {flat / width.count / height.count, flat / width.count % height.count, flat % width.count};
  }

  // Calls `visit` with the position in the plane of each cell of a window, in order.
  template <class Visit>
  PADDLIFY_PORTABLE void for_cells(Place window, const Visit& visit) const {
    const Span zs = depth.cells(window.z), ys = height.cells(window.y), xs = width.cells(window.x);
    for (int64_t z = zs.begin; z < zs.end; z += depth.dilation) {
      for (int64_t y = ys.begin; y < ys.end; y += height.dilation) {
        for (int64_t x = xs.begin; x < xs.end; x += width.dilation) visit(row_start(z, y) + x);
      }
    }
  }

  // Calls `visit` with the number in the plane of each window that stretches over a cell, in order.
  template <class Visit>
  PADDLIFY_PORTABLE void for_windows(int64_t cell, const Visit& visit) const {
    const int64_t row = cell / width.size;
    const Span zs = depth.windows(row / height.size), ys = height.windows(row % height.size);
    const Span xs = width.windows(cell % width.size);
    for (int64_t z = zs.begin; z < zs.end; ++z) {
      for (int64_t y = ys.begin; y < ys.end; ++y) {
        for (int64_t x = xs.begin; x < xs.end; ++x) visit((z * height.count + y) * width.count + x);
      }
    }
  }
};

// Whether a later value takes the place of the best so far. Also for vectors, lane by lane.
template <class V>
PADDLIFY_PORTABLE auto displaces(const V& value, const V& best) {
  return (value > best) | (value != value);  // NOLINT(misc-redundant-expression): true for NaN
}

template <class T>
PADDLIFY_PORTABLE int64_t maximum_position(const Windows& windows, const T* plane, Place window) {
  int64_t found = -1;
  Wide<T> best = 0;
  windows.for_cells(window, [&](int64_t cell) {
    const Wide<T> value = widen(plane[cell]);
    if (found < 0 || displaces(value, best)) {
      best = value;
      found = cell;
    }
  });
  return found;
}

// What makes up for the cells that a window lacks on one axis, where it overhangs the end.
template <class T>
PADDLIFY_PORTABLE T overhang_scale(const Axis& axis, int64_t window) {
  const Span cells = axis.cells(window);
  return static_cast<T>(axis.kernel) / static_cast<T>(cells.end - cells.begin);
}

}  // namespace paddlify::kernels::pooling
