#include "sparse/paddlify_sparse.h"

#include <algorithm>
#include <vector>

#include "sparse/positions.hpp"
#include "sparse/values.hpp"

using namespace paddlify::kernels;
using namespace paddlify::kernels::sparse;

namespace {

Tensor indices(const Call& call, const paddlify_tensor* described, const char* name, int64_t rank) {
  return call.tensor(described, name).require_dtype(PADDLIFY_INT64).require_rank(rank);
}

int64_t* list_of(const Call& call, const paddlify_tensor* described, const char* name, int64_t count) {
  return indices(call, described, name, 1).require_sizes({count}).data<int64_t>();
}

class Grid {
 public:
  Grid(const Tensor& coordinates, const int64_t* extents) : strides_(static_cast<std::size_t>(coordinates.size(0))) {
    require(strides_.empty() || extents != nullptr, "extents", "is missing");
    int64_t stride = 1;
    for (std::size_t axis = strides_.size(); axis-- > 0;) {
      require(extents[axis] >= 0, "extents", "has a negative size");
      strides_[axis] = static_cast<Key>(stride);
      stride = checked_product(stride, extents[axis], "the sparse tensor");
    }
  }

  Coordinates holding(const Tensor& coordinates) const {
    coordinates.require_sizes({std::ssize(strides_), coordinates.size(1)});
    return {coordinates.data<int64_t>(), coordinates.size(0), coordinates.size(1), strides_.data()};
  }

 private:
  std::vector<Key> strides_;
};

// The number of values in an entry, which every list that is given must agree on.
int64_t common_width(const Tensor& model, std::initializer_list<Tensor> others) {
  require(model.rank() > 0, model.name(), "needs an axis of entries");
  std::vector<int64_t> sizes(model.sizes().begin(), model.sizes().end());
  for (const Tensor& other : others) {
    sizes[0] = other.require_rank(model.rank()).size(0);
    other.require_dtype(model.dtype()).require_sizes(sizes);
  }
  int64_t width = 1;
  for (const int64_t size : model.sizes().subspan(1)) width = checked_product(width, size, model.name());
  return width;
}

Combination checked_combination(int64_t operation, double alpha, const Tensor& steps, const Tensor& left,
                                const Tensor& right, const Tensor& result) {
  require(operation >= PADDLIFY_SPARSE_ADD && operation <= PADDLIFY_SPARSE_DIVIDE, "operation", "is unknown");
  require(operation == PADDLIFY_SPARSE_ADD || alpha == 1, "alpha", "is for sums only");
  require(operation == PADDLIFY_SPARSE_ADD || (left && right), "an operand", "is missing");
  steps.require_dtype(PADDLIFY_UINT8).require_rank(1);
  return {static_cast<Operation>(operation), alpha, common_width(result, {left, right}), steps, left, right, result};
}

void require_same_matrices(const Tensor& starts, const Tensor& rows) {
  starts.require_rank(2).require_sizes({rows.size(0), std::max<int64_t>(starts.size(1), 1)});
  require(starts.dtype() != PADDLIFY_INT32 || rows.size(1) <= INT32_MAX, "starts", "cannot count that far in int32");
}

}  // namespace

void Combination::require_counts(const Counts& taken) const {
  const auto holds = [](const Tensor& list, int64_t count) { return !list || list.size(0) == count; };
  require(holds(left, taken.left) && holds(left_gradient, taken.left) && holds(right, taken.right) &&
              holds(right_gradient, taken.right) && holds(result, taken.result),
          "steps", "do not fit the numbers of entries");
}

const char* paddlify_sparse_merge(const paddlify_context* context, const paddlify_tensor* left,
                                  const paddlify_tensor* right, const int64_t* extents, const paddlify_tensor* steps,
                                  const paddlify_tensor* shared) {
  return run(context, [&](const Call& call) {
    const Tensor first = indices(call, left, "left", 2), second = indices(call, right, "right", 2);
    const Grid grid(first, extents);
    const Tensor taken = call.tensor(steps, "steps").require_dtype(PADDLIFY_UINT8).require_rank(1);
    require(taken.count() - first.size(1) == second.size(1), "steps", "needs one element for each entry");
    merge(call, grid.holding(first), grid.holding(second), taken.data<std::uint8_t>(),
          list_of(call, shared, "shared", 1));
  });
}

const char* paddlify_sparse_combine(const paddlify_context* context, int64_t operation, double alpha,
                                    const paddlify_tensor* steps, const paddlify_tensor* left_coordinates,
                                    const paddlify_tensor* right_coordinates, const paddlify_tensor* left,
                                    const paddlify_tensor* right, const paddlify_tensor* coordinates,
                                    const paddlify_tensor* result) {
  return run(context, [&](const Call& call) {
    Combination work = checked_combination(operation, alpha, call.tensor(steps, "steps"), call.tensor(left, "left"),
                                           call.tensor(right, "right"), call.tensor(result, "result"));
    const int64_t axes = indices(call, left_coordinates, "left_coordinates", 2).size(0);
    const auto beside = [&](const Tensor& values, const paddlify_tensor* described, const char* name) {
      return indices(call, described, name, 2).require_sizes({axes, values.size(0)});
    };
    work.left_coordinates = beside(work.left, left_coordinates, "left_coordinates");
    work.right_coordinates = beside(work.right, right_coordinates, "right_coordinates");
    work.coordinates = beside(work.result, coordinates, "coordinates");
    combine(call, work);
  });
}

const char* paddlify_sparse_combine_backward(const paddlify_context* context, int64_t operation, double alpha,
                                             const paddlify_tensor* steps, const paddlify_tensor* result_gradient,
                                             const paddlify_tensor* left, const paddlify_tensor* right,
                                             const paddlify_tensor* left_gradient,
                                             const paddlify_tensor* right_gradient) {
  return run(context, [&](const Call& call) {
    Combination work =
        checked_combination(operation, alpha, call.tensor(steps, "steps"), call.optional(left, "left"),
                            call.optional(right, "right"), call.tensor(result_gradient, "result_gradient"));
    work.left_gradient = call.optional(left_gradient, "left_gradient");
    work.right_gradient = call.optional(right_gradient, "right_gradient");
    common_width(work.result, {work.left_gradient, work.right_gradient});
    combine(call, work);
  });
}

const char* paddlify_sparse_group(const paddlify_context* context, const paddlify_tensor* coordinates,
                                  const int64_t* extents, const paddlify_tensor* distinct,
                                  const paddlify_tensor* places, const paddlify_tensor* count) {
  return run(context, [&](const Call& call) {
    const Tensor given = indices(call, coordinates, "coordinates", 2);
    const Grid grid(given, extents);
    group(call, grid.holding(given), call.tensor(distinct, "distinct").require_like(given).data<int64_t>(),
          list_of(call, places, "places", given.size(1)), list_of(call, count, "count", 1));
  });
}

const char* paddlify_sparse_find(const paddlify_context* context, const paddlify_tensor* wanted,
                                 const paddlify_tensor* stored, const int64_t* extents, const paddlify_tensor* places) {
  return run(context, [&](const Call& call) {
    const Tensor sought = indices(call, wanted, "wanted", 2);
    const Grid grid(sought, extents);
    find(call, grid.holding(sought), grid.holding(indices(call, stored, "stored", 2)),
         list_of(call, places, "places", sought.size(1)));
  });
}

const char* paddlify_sparse_take(const paddlify_context* context, const paddlify_tensor* values,
                                 const paddlify_tensor* places, const paddlify_tensor* result) {
  return run(context, [&](const Call& call) {
    const Tensor from = call.tensor(values, "values"), to = call.tensor(result, "result");
    const int64_t width = common_width(from, {to});
    take(call, from, indices(call, places, "places", 1).require_sizes({to.size(0)}), width, to);
  });
}

const char* paddlify_sparse_add_into(const paddlify_context* context, const paddlify_tensor* values,
                                     const paddlify_tensor* places, const paddlify_tensor* result) {
  return run(context, [&](const Call& call) {
    const Tensor from = call.tensor(values, "values"), to = call.tensor(result, "result");
    const int64_t width = common_width(from, {to});
    add_into(call, from, indices(call, places, "places", 1).require_sizes({from.size(0)}), width, to);
  });
}

const char* paddlify_sparse_expand_rows(const paddlify_context* context, const paddlify_tensor* starts,
                                        const paddlify_tensor* rows) {
  return run(context, [&](const Call& call) {
    const Tensor compressed = call.tensor(starts, "starts"), expanded = indices(call, rows, "rows", 2);
    require_same_matrices(compressed, expanded);
    expand_rows(call, compressed, expanded);
  });
}

const char* paddlify_sparse_compress_rows(const paddlify_context* context, const paddlify_tensor* rows,
                                          const paddlify_tensor* starts) {
  return run(context, [&](const Call& call) {
    const Tensor compressed = call.tensor(starts, "starts"), expanded = indices(call, rows, "rows", 2);
    require_same_matrices(compressed, expanded);
    compress_rows(call, expanded, compressed);
  });
}
