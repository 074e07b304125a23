// Where a point lands through each offset of a window. A cell of the grid is known by its row-major number, its key.
#pragma once

#include <array>

#include "common/elements.hpp"
#include "sparse_conv/paddlify_sparse_conv.h"

namespace paddlify::kernels::sparse_conv {

using std::int32_t;

constexpr std::size_t kMostAxes = 4;
// Above every key, and small enough that a few multiples fit in 64 bits.
constexpr int64_t kKeyLimit = int64_t{1} << 60;

struct Axis {
  int64_t extent, kernel, stride, padding, dilation;
  int64_t key_step;

  // The output coordinate, or -1. Masks stand in for branches, which a stride would make unpredictable.
  PADDLIFY_PORTABLE int64_t reach(int64_t coordinate, int64_t position, bool transposed) const {
    const int64_t shift = position * dilation - padding;
    int64_t reached = transposed ? coordinate * stride + shift : coordinate - shift;
    if (!transposed && stride > 1) {
      // Nearly every stride is 2, and a division by a variable is slow.
      const int64_t quotient = stride == 2 ? reached >> 1 : reached / stride;
      reached = quotient | -static_cast<int64_t>(quotient * stride != reached);
    }
    return reached | -static_cast<int64_t>(static_cast<std::uint64_t>(reached) >= static_cast<std::uint64_t>(extent));
  }
};

using Positions = std::array<int64_t, kMostAxes>;

struct Window {
  std::array<Axis, kMostAxes> axes;
  std::size_t rank;
  int64_t batches, batch_step, offsets;
  paddlify_sparse_conv_kind kind;

  PADDLIFY_PORTABLE bool transposed() const { return kind == PADDLIFY_SPARSE_CONV_TRANSPOSED; }
  PADDLIFY_PORTABLE int64_t columns() const { return static_cast<int64_t>(rank) + 1; }
  PADDLIFY_PORTABLE bool has_batch(int64_t batch) const { return batch >= 0 && batch < batches; }

  // Where an offset lies along each axis of the window.
  PADDLIFY_PORTABLE Positions positions_of(int64_t offset) const {
    Positions positions{};
    auto rest = static_cast<std::uint32_t>(offset);
    for (std::size_t axis = rank; axis-- > 0;) {
      const auto kernel = static_cast<std::uint32_t>(axes[axis].kernel);
      positions[axis] = rest % kernel;
      rest /= kernel;
    }
    return positions;
  }

  // Writes the point that `point` reaches, and returns its key, or -1 if that is no cell.
  PADDLIFY_PORTABLE int64_t reach(const int32_t* point, const Positions& positions, int32_t* site) const {
    if (!has_batch(point[0])) return -1;
    site[0] = point[0];
    int64_t key = point[0] * batch_step;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const int64_t reached = axes[axis].reach(point[axis + 1], positions[axis], transposed());
      if (reached < 0) return -1;
      site[axis + 1] = static_cast<int32_t>(reached);
      key += reached * axes[axis].key_step;
    }
    return key;
  }

  // As in spconv, a point outside the grid takes the key that the formula gives, which may be that of a cell.
  PADDLIFY_PORTABLE int64_t own_key(const int32_t* point) const {
    auto key = static_cast<std::uint64_t>(point[0]) * static_cast<std::uint64_t>(batch_step);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      key += static_cast<std::uint64_t>(point[axis + 1]) * static_cast<std::uint64_t>(axes[axis].key_step);
    }
    return static_cast<int64_t>(key);
  }
};

}  // namespace paddlify::kernels::sparse_conv
