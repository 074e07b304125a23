#include "sparse_conv/paddlify_sparse_conv.h"

#include <limits>

#include "sparse_conv/sparse_conv.hpp"

using namespace paddlify::kernels;
using namespace paddlify::kernels::sparse_conv;

namespace {

constexpr int64_t kLargestIndex = std::numeric_limits<int32_t>::max();

int64_t within(int64_t value, int64_t lowest, const char* subject) {
  require(value >= lowest, subject, lowest == 0 ? "is negative" : "is not positive");
  require(value <= kLargestIndex, subject, "is too large for 32-bit coordinates");
  return value;
}

Tensor indices(const Call& call, const paddlify_tensor* described, const char* name) {
  return call.tensor(described, name).require_dtype(PADDLIFY_INT32).require_rank(2);
}

Window checked_window(const Tensor& points, const int64_t* grid, const int64_t* numbers, int64_t kind) {
  require(grid != nullptr && numbers != nullptr, "the grid or the window", "is missing");
  require(kind >= PADDLIFY_SPARSE_CONV_PLAIN && kind <= PADDLIFY_SPARSE_CONV_SUBMANIFOLD, "the kind", "is unknown");
  const auto rank = static_cast<std::size_t>(points.size(1) - 1);
  require(rank >= 1 && rank <= kMostAxes, "points", "must have a batch and 1 to 4 coordinates");
  Window window{{}, rank, within(grid[0], 1, "the batch size"), 1, 1, static_cast<paddlify_sparse_conv_kind>(kind)};
  for (std::size_t at = rank; at-- > 0;) {
    const sparse_conv::Axis axis{
        within(grid[at + 1], 1, "an extent of the output"), within(numbers[at], 1, "the kernel size"),
        within(numbers[rank + at], 1, "the stride"),        within(numbers[2 * rank + at], 0, "the padding"),
        within(numbers[3 * rank + at], 1, "the dilation"),  window.batch_step};
    within(axis.kernel * axis.dilation, 1, "the dilated kernel");
    if (kind == PADDLIFY_SPARSE_CONV_SUBMANIFOLD) {
      require(axis.kernel % 2 == 1 && axis.stride == 1 && axis.padding == axis.kernel / 2 * axis.dilation,
              "a submanifold window", "must be odd and centred, with a stride of 1");
    }
    window.axes[at] = axis;
    window.batch_step = checked_product(window.batch_step, axis.extent, "the grid");
    window.offsets = within(window.offsets * axis.kernel, 1, "the kernel's volume");
  }
  require(checked_product(window.batch_step, window.batches, "the grid") < kKeyLimit, "the grid",
          "has 2^60 cells or more");
  return window;
}

Pairs pair_tables(const Call& call, const paddlify_tensor* sources, const paddlify_tensor* targets) {
  const Tensor from = indices(call, sources, "sources");
  const Tensor to = call.tensor(targets, "targets").require_like(from);
  require(from.count() <= kLargestIndex, "sources", "has too many entries for 32-bit indices");
  return {from.data<int32_t>(), to.data<int32_t>(), from.size(0), from.size(1), nullptr, 0};
}

Pairs counted(Pairs pairs, const int64_t* counts) {
  require(counts != nullptr, "counts", "is missing");
  pairs.counts = counts;
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    require(counts[offset] >= 0 && counts[offset] <= pairs.width, "a count of pairs", "is out of range");
    pairs.total += counts[offset];
  }
  return pairs;
}

void require_fit(const Pairs& pairs, const Window& window, const Tensor& points) {
  require(pairs.offsets == window.offsets && pairs.width == points.size(0), "sources",
          "must have a row for each offset and a column for each point");
}

void require_rows(const Call& call, const Pairs& pairs, int64_t sources, int64_t targets) {
  require(all_below(call, pairs, pairs.sources, sources), "a source", "is out of range");
  require(all_below(call, pairs, pairs.targets, targets), "a target", "is out of range");
}

Links link_tables(const Call& call, const paddlify_tensor* starts, const paddlify_tensor* links) {
  const Tensor bounds = call.tensor(starts, "starts").require_dtype(PADDLIFY_INT64).require_rank(1);
  const Tensor entries = indices(call, links, "links");
  entries.require_sizes({entries.size(0), 2});
  require(bounds.count() > 0, "starts", "is empty");
  return {bounds.data<int64_t>(), entries.data<Link>(), bounds.count() - 1, entries.size(0)};
}

Links checked_links(const Call& call, const paddlify_tensor* starts, const paddlify_tensor* links, const Tensor& read,
                    int64_t offsets = kLargestIndex) {
  const Links tables = link_tables(call, starts, links);
  require(all_sound(call, tables, read.size(0), offsets), "a link", "is out of range");
  return tables;
}

// A result with a row for each target of the links.
Tensor rows_of(const Tensor& result, const Links& links, const Tensor& read, int64_t channels) {
  return result.require_dtype(read.dtype()).require_sizes({links.rows, channels});
}

}  // namespace

const char* paddlify_sparse_conv_pairs(const paddlify_context* context, const paddlify_tensor* points,
                                       const int64_t* grid, const int64_t* window, int64_t kind,
                                       const paddlify_tensor* sources, const paddlify_tensor* targets,
                                       const paddlify_tensor* counts) {
  return run(context, [&](const Call& call) {
    const Tensor input = indices(call, points, "points");
    const Window checked = checked_window(input, grid, window, kind);
    const Pairs pairs = pair_tables(call, sources, targets);
    require_fit(pairs, checked, input);
    const Tensor found = call.tensor(counts, "counts").require_dtype(PADDLIFY_INT64).require_sizes({pairs.offsets + 1});
    find_pairs(call, checked, input.data<int32_t>(), pairs, found.data<int64_t>());
  });
}

const char* paddlify_sparse_conv_sites(const paddlify_context* context, const paddlify_tensor* points,
                                       const int64_t* grid, const int64_t* window, int64_t kind,
                                       const paddlify_tensor* sources, const paddlify_tensor* targets,
                                       const int64_t* counts, const paddlify_tensor* sites) {
  return run(context, [&](const Call& call) {
    const Tensor input = indices(call, points, "points"), output = indices(call, sites, "sites");
    const Window checked = checked_window(input, grid, window, kind);
    require(kind != PADDLIFY_SPARSE_CONV_SUBMANIFOLD, "a submanifold convolution", "keeps its points");
    output.require_sizes({output.size(0), input.size(1)});
    const Pairs pairs = counted(pair_tables(call, sources, targets), counts);
    require_fit(pairs, checked, input);
    require_rows(call, pairs, input.size(0), output.size(0));
    find_sites(call, checked, input.data<int32_t>(), pairs, output.data<int32_t>());
  });
}

const char* paddlify_sparse_conv_links(const paddlify_context* context, const paddlify_tensor* sources,
                                       const paddlify_tensor* targets, const int64_t* counts,
                                       const paddlify_tensor* starts, const paddlify_tensor* links) {
  return run(context, [&](const Call& call) {
    const Pairs pairs = counted(pair_tables(call, sources, targets), counts);
    const Links grouped = link_tables(call, starts, links);
    require(grouped.total == pairs.total, "links", "must have a row for each pair");
    require(all_below(call, pairs, pairs.targets, grouped.rows), "a target", "is out of range");
    group_by_target(call, pairs, grouped);
  });
}

const char* paddlify_sparse_conv(const paddlify_context* context, const paddlify_tensor* features,
                                 const paddlify_tensor* weight, int64_t adjoint, const paddlify_tensor* bias,
                                 const paddlify_tensor* starts, const paddlify_tensor* links,
                                 const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const Tensor input = call.tensor(features, "features").require_rank(2);
    const Tensor filter = call.tensor(weight, "weight").require_dtype(input.dtype()).require_rank(3);
    const WeightLayout layout{filter.size(1), filter.size(adjoint != 0 ? 0 : 2), filter.size(adjoint != 0 ? 2 : 0),
                              adjoint != 0};
    input.require_sizes({input.size(0), layout.read});
    const Tensor added = call.optional(bias, "bias").require_dtype(input.dtype()).require_sizes({layout.written});
    const Links checked = checked_links(call, starts, links, input, layout.offsets);
    convolve(call, input, filter, layout, added, checked,
             rows_of(call.tensor(output, "output"), checked, input, layout.written));
  });
}

const char* paddlify_sparse_conv_weight_gradient(const paddlify_context* context, const paddlify_tensor* features,
                                                 const paddlify_tensor* output_gradient, const paddlify_tensor* sources,
                                                 const paddlify_tensor* targets, const int64_t* counts,
                                                 const paddlify_tensor* weight_gradient) {
  return run(context, [&](const Call& call) {
    const Tensor input = call.tensor(features, "features").require_rank(2);
    const Tensor arrived = call.tensor(output_gradient, "output_gradient").require_dtype(input.dtype()).require_rank(2);
    const Pairs pairs = counted(pair_tables(call, sources, targets), counts);
    const Tensor result = call.tensor(weight_gradient, "weight_gradient").require_dtype(input.dtype());
    result.require_sizes({arrived.size(1), pairs.offsets, input.size(1)});
    require_rows(call, pairs, input.size(0), arrived.size(0));
    sparse_conv::weight_gradient(call, input, arrived, pairs, result);
  });
}

const char* paddlify_sparse_conv_sum_pool(const paddlify_context* context, const paddlify_tensor* features,
                                          const paddlify_tensor* starts, const paddlify_tensor* links,
                                          const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const Tensor input = call.tensor(features, "features").require_rank(2);
    const Links checked = checked_links(call, starts, links, input);
    sum_pool(call, input, checked, rows_of(call.tensor(output, "output"), checked, input, input.size(1)));
  });
}

const char* paddlify_sparse_conv_max_pool(const paddlify_context* context, const paddlify_tensor* features,
                                          const paddlify_tensor* starts, const paddlify_tensor* links, double lowest,
                                          const paddlify_tensor* output) {
  return run(context, [&](const Call& call) {
    const Tensor input = call.tensor(features, "features").require_rank(2);
    const Links checked = checked_links(call, starts, links, input);
    max_pool(call, input, checked, lowest, rows_of(call.tensor(output, "output"), checked, input, input.size(1)));
  });
}

const char* paddlify_sparse_conv_max_pool_backward(const paddlify_context* context,
                                                   const paddlify_tensor* output_gradient,
                                                   const paddlify_tensor* output, const paddlify_tensor* features,
                                                   const paddlify_tensor* starts, const paddlify_tensor* links,
                                                   const paddlify_tensor* features_gradient) {
  return run(context, [&](const Call& call) {
    const Tensor arrived = call.tensor(output_gradient, "output_gradient").require_rank(2);
    const Tensor pooled = call.tensor(output, "output").require_like(arrived);
    const Links checked = checked_links(call, starts, links, arrived);
    const Tensor input = rows_of(call.tensor(features, "features"), checked, arrived, arrived.size(1));
    max_pool_backward(call, arrived, pooled, input, checked,
                      call.tensor(features_gradient, "features_gradient").require_like(input));
  });
}
