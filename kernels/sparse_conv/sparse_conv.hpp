// What each device defines. Shapes have been checked, and so have the indices that a function follows.
#pragma once

#include "sparse_conv/window.hpp"

namespace paddlify::kernels::sparse_conv {

struct Pairs {
  int32_t* sources;
  int32_t* targets;
  int64_t offsets, width;
  const int64_t* counts;  // On the host.
  int64_t total;
};

struct Link {
  int32_t source, offset;

  PADDLIFY_PORTABLE bool is_within(int64_t sources, int64_t offsets) const {
    return source >= 0 && source < sources && offset >= 0 && offset < offsets;
  }
};

struct Links {
  int64_t* starts;
  Link* links;
  int64_t rows, total;

  PADDLIFY_PORTABLE bool has_sound_bounds(int64_t row) const {
    return starts[row] >= 0 && starts[row] <= starts[row + 1] && starts[row + 1] <= total;
  }
};

// A weight, as [offset][channel read][channel written].
struct WeightLayout {
  int64_t offsets, read, written;
  bool adjoint;

  PADDLIFY_PORTABLE int64_t at(int64_t offset, int64_t from, int64_t to) const {
    return adjoint ? (from * offsets + offset) * written + to : (to * offsets + offset) * read + from;
  }
};

// Whether the entries of `table`, which is the pairs' sources or targets, are all in [0, limit).
bool all_below(const Call& call, const Pairs& pairs, const int32_t* table, int64_t limit);
bool all_sound(const Call& call, const Links& links, int64_t sources, int64_t offsets);

// `pairs` has no counts yet. These go to `counts`, on the device.
void find_pairs(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int64_t* counts);
void find_sites(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int32_t* sites);
void group_by_target(const Call& call, const Pairs& pairs, const Links& links);

void convolve(const Call& call, const Tensor& features, const Tensor& weight, const WeightLayout& layout,
              const Tensor& bias, const Links& links, const Tensor& output);
void weight_gradient(const Call& call, const Tensor& features, const Tensor& output_gradient, const Pairs& pairs,
                     const Tensor& result);

void sum_pool(const Call& call, const Tensor& features, const Links& links, const Tensor& output);
void max_pool(const Call& call, const Tensor& features, const Links& links, double lowest, const Tensor& output);
void max_pool_backward(const Call& call, const Tensor& output_gradient, const Tensor& output, const Tensor& features,
                       const Links& links, const Tensor& result);

}  // namespace paddlify::kernels::sparse_conv
