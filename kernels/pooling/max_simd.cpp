// Max pooling with a window in each lane, or, where windows are long and few, with a part of one window in each.
#include <algorithm>
#include <limits>

#include "pooling/lanes.hpp"
#include "pooling/pooling.hpp"

namespace paddlify::kernels::pooling {
namespace {

template <class T>
constexpr T kLowest = -std::numeric_limits<T>::infinity();

// One row of windows.
template <class T>
struct Row {
  const T* plane;
  int64_t before, after;  // How much of the input lies before the start of the plane, and from it on.
  int64_t z, y;
  T* output;
  int64_t* indices;
};

template <class T>
void write(const Row<T>& row, int64_t window, int64_t cell) {
  row.output[window] = row.plane[cell];
  if (row.indices != nullptr) row.indices[window] = cell;
}

template <class T>
[[gnu::noinline]] void one_by_one(const Windows& windows, const Row<T>& row, int64_t begin, int64_t end) {
  for (int64_t x = begin; x < end; ++x) write(row, x, maximum_position(windows, row.plane, {row.z, row.y, x}));
}

template <class T>
void plainly(const Windows& windows, const Row<T>& row) {
  one_by_one(windows, row, 0, windows.width.count);
}

template <class T>
void store_indices(int64_t* to, Vector<Whole<T>> cells, int64_t count) {
  const auto wide = __builtin_convertvector(cells, Vector<int64_t, kLanes<T>>);
  Vector<int64_t> parts[kLanes<T> / kLanes<int64_t>];
  std::memcpy(parts, &wide, sizeof wide);
  for (const auto& part : parts) {
    if (count > 0) simd::store_some(to, part, count);
    to += std::min(count, kLanes<int64_t>);
    count -= std::min(count, kLanes<int64_t>);
  }
}

// For windows one cell high: the maxima of those that would start at every cell, of which the real ones are then
// picked. So cells change lanes only once. Returns the window at which it met the row's end, or perhaps a NaN.
template <class T, int Stride>
[[gnu::noinline]] int64_t slide(const Axis width, const T* cells, T* output, int64_t window) {
  const int64_t reach = width.reach(), last_start = width.size - reach - Stride * kLanes<T> + 1;
  for (int64_t start = window * Stride - width.padding; start <= last_start; start += Stride * kLanes<T>) {
    Vector<T> best[Stride], sums[Stride];
#pragma GCC unroll 4
    for (int part = 0; part < Stride; ++part) sums[part] = best[part] = simd::load(cells + start + part * kLanes<T>);
    for (int64_t x = width.dilation; x < reach; x += width.dilation) {
#pragma GCC unroll 4
      for (int part = 0; part < Stride; ++part) {
        const Vector<T> value = simd::load(cells + start + x + part * kLanes<T>);
        best[part] = value > best[part] ? value : best[part];
        sums[part] += value;
      }
    }
    T maxima[Stride * kLanes<T>];
    Vector<T> total{};
#pragma GCC unroll 4
    for (int part = 0; part < Stride; ++part) {
      simd::store(maxima + part * kLanes<T>, best[part]);
      total += sums[part];
    }
    if (simd::any(total != total)) break;  // NOLINT(misc-redundant-expression): true for NaN
    simd::store(output + window, load_spaced<Stride>(maxima, Stride));
    window += kLanes<T>;
  }
  return window;
}

// Lanes that fall beside the row read its neighbours, and are then replaced by -inf, which displaces nothing.
template <class T, int Stride, bool Positions>
void across_windows(const Windows& windows, const Row<T>& row) {
  using Cell = Whole<T>;
  using Unsigned = std::make_unsigned_t<Cell>;
  const Axis width = windows.width;
  const Span zs = windows.depth.cells(row.z), ys = windows.height.cells(row.y);
  const int64_t first_row = windows.row_start(zs.begin, ys.begin), last_row = windows.row_start(zs.end - 1, ys.end - 1);
  const Vector<Cell> spacing = lane_numbers<Cell>() * static_cast<Cell>(width.stride);
  for (int64_t window = 0; window < width.count; window += kLanes<T>) {
    if constexpr (Stride > 0 && !Positions) {
      if (first_row == last_row && window * Stride >= width.padding) {
        window = slide<T, Stride>(width, row.plane + first_row, row.output, window);
        if (window == width.count) break;
      }
    }
    const int64_t start = window * width.stride - width.padding, count = std::min(kLanes<T>, width.count - window);
    if (first_row + start < -row.before || last_row + start + width.reach() + kLanes<T> * width.stride > row.after) {
      one_by_one(windows, row, window, window + count);
      continue;
    }
    const bool at_edge = start < 0 || start + width.reach() + (count - 1) * width.stride > width.size;
    Vector<T> best = simd::splat(kLowest<T>);
    // Where nothing exceeds -inf, the answer is the window's first cell.
    Vector<Cell> cells = spacing + static_cast<Cell>(start);
    if constexpr (Positions) {
      for (int64_t x = start; x < 0; x += width.dilation) cells += (cells < 0) & static_cast<Cell>(width.dilation);
      cells += static_cast<Cell>(first_row);
    }
    for (int64_t z = zs.begin; z < zs.end; z += windows.depth.dilation) {
      for (int64_t y = ys.begin; y < ys.end; y += windows.height.dilation) {
        const int64_t row_start = windows.row_start(z, y);
        for (int64_t x = start; x < start + width.reach(); x += width.dilation) {
          const Vector<Cell> columns = spacing + static_cast<Cell>(x);
          Vector<T> value = load_spaced<Stride>(row.plane + row_start + x, width.stride);
          if (at_edge) {
            const auto inside = reinterpret_cast<Vector<Unsigned>>(columns) < static_cast<Unsigned>(width.size);
            value = inside ? value : simd::splat(kLowest<T>);
          }
          const auto better = displaces(value, best);
          best = better ? value : best;
          if constexpr (Positions) cells = better ? columns + static_cast<Cell>(row_start) : cells;
        }
      }
    }
    simd::store_some(row.output + window, best, count);
    if constexpr (Positions) store_indices<T>(row.indices + window, cells, count);
  }
}

template <class T>
void along_windows(const Windows& windows, const Row<T>& row) {
  using Cell = Whole<T>;
  const Span zs = windows.depth.cells(row.z), ys = windows.height.cells(row.y);
  for (int64_t window = 0; window < windows.width.count; ++window) {
    const Span xs = windows.width.cells(window);
    Vector<T> best = simd::splat(kLowest<T>), nans{};
    Vector<Cell> cells = simd::splat(static_cast<Cell>(windows.row_start(zs.begin, ys.begin) + xs.begin));
    for (int64_t z = zs.begin; z < zs.end; z += windows.depth.dilation) {
      for (int64_t y = ys.begin; y < ys.end; y += windows.height.dilation) {
        const int64_t end = windows.row_start(z, y) + xs.end;
        for (int64_t cell = windows.row_start(z, y) + xs.begin; cell < end; cell += kLanes<T>) {
          const Vector<T> value = simd::load_some(row.plane + cell, end - cell, kLowest<T>);
          cells = value > best ? lane_numbers<Cell>() + static_cast<Cell>(cell) : cells;
          best = value > best ? value : best;
          nans = value == value ? nans : value;  // NOLINT(misc-redundant-expression): false for NaN
        }
      }
    }
    if (simd::any(nans != 0)) {
      one_by_one(windows, row, window, window + 1);
      continue;
    }
    const Vector<T> highest = fold<T>(best, [](auto a, auto b) { return a > b ? a : b; });
    cells = best == highest ? cells : simd::splat(std::numeric_limits<Cell>::max());
    write(row, window, fold<Cell>(cells, [](auto a, auto b) { return a < b ? a : b; })[0]);
  }
}

template <class T>
auto* row_routine(const Windows& windows, bool positions) {
  const Axis& width = windows.width;
  auto* routine = plainly<T>;
  // Positions are as wide as the elements, and lanes run past the end of a plane.
  const int64_t furthest = windows.plane_cells() + width.reach() + 2 * kLanes<T> * width.stride;
  if (furthest > std::numeric_limits<Whole<T>>::max()) return routine;
  const bool sparse = width.count <= 2 || width.stride > kWidestShuffle;
  if (width.dilation == 1 && width.kernel > kWidestShuffle && sparse) return along_windows<T>;
  if (width.count > 1) {
    with_stride(width.stride, [&](auto stride) {
      routine = positions ? across_windows<T, stride(), true> : across_windows<T, stride(), false>;
    });
  }
  return routine;
}

template <class T>
void pool(const Call& call, const MaxPool& task) {
  const Windows& windows = task.windows;
  auto* const routine = row_routine<T>(windows, static_cast<bool>(task.indices));
  const int64_t count = windows.width.count, cells = windows.plane_cells();
  const int64_t cost = count * std::min(windows.kernel_cells(), cells) / 2;
  parallel_for(call, task.output.count() / count, grain_for(cost), [&](int64_t begin, int64_t end) {
    const Place first = windows.window_at(begin * count % windows.plane_windows());
    int64_t before = begin * count / windows.plane_windows() * cells, z = first.z, y = first.y;
    for (int64_t at = begin * count; at < end * count; at += count) {
      int64_t* indices = task.indices ? task.indices.data<int64_t>() + at : nullptr;
      const int64_t after = task.input.count() - before;
      routine(windows, {task.input.data<T>() + before, before, after, z, y, task.output.data<T>() + at, indices});
      if (++y < windows.height.count) continue;
      y = 0;
      if (++z < windows.depth.count) continue;
      z = 0;
      before += cells;
    }
  });
}

}  // namespace

template <Isa>
void compute_on(const Call& call, const MaxPool& task) {
  with_real(task.input, [&]<class T>(T) { pool<T>(call, task); });
}

template void compute_on<kIsa>(const Call&, const MaxPool&);

}  // namespace paddlify::kernels::pooling
