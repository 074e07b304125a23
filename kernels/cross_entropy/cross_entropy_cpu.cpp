#include <algorithm>
#include <vector>

#include "cross_entropy/cross_entropy.hpp"

namespace paddlify::kernels::cross_entropy {
namespace {

template <class T>
CrossEntropy<T> with_valid_targets(const Classification& given) {
  const CrossEntropy<T> problem(given);
  for (int64_t position = 0; position < problem.positions; ++position) {
    if (!problem.is_valid(position)) refuse_target();
  }
  return problem;
}

template <class T>
int64_t tile_count(const CrossEntropy<T>& problem) {
  return problem.positions / problem.cells * ((problem.cells + kTile - 1) / kTile);
}

// Calls `body(tile, first position, positions)` for every tile.
template <class T, class Body>
void each_tile(const Call& call, const CrossEntropy<T>& problem, const Body& body) {
  const int64_t in_sample = (problem.cells + kTile - 1) / kTile;
  const int64_t grain = grain_for(2 * problem.classes * std::min(problem.cells, kTile));
  parallel_for(call, tile_count(problem), grain, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t cell = tile % in_sample * kTile;
      body(tile, tile / in_sample * problem.cells + cell, std::min(kTile, problem.cells - cell));
    }
  });
}

struct Totals {
  double loss = 0, share = 0;
};

template <class T>
void forward_as(const Call& call, const Classification& given, T* loss) {
  const CrossEntropy<T> problem = with_valid_targets<T>(given);
  double total_weight = 0;
  for (int64_t label = 0; label < problem.classes; ++label) total_weight += problem.weight_of(label);
  *problem.total_weight = static_cast<T>(total_weight);

  std::vector<Totals> tiles(static_cast<std::size_t>(tile_count(problem)));
  each_tile(call, problem, [&](int64_t tile, int64_t first, int64_t count) {
    T spreads[kTile];
    with_isa(call, [&](auto isa) { summarize_tile<isa()>(problem, first, count, spreads); });
    const T* scores = problem.input + problem.origin(first);
    Totals own;
    for (int64_t at = 0; at < count; ++at) {
      const T value = problem.loss(first + at, scores + at, spreads[at]);
      if (problem.reduction == PADDLIFY_EACH) loss[first + at] = value;
      own = {own.loss + value, own.share + problem.share(first + at)};
    }
    tiles.data()[tile] = own;
  });
  Totals all;
  for (const Totals& own : tiles) all = {all.loss + own.loss, all.share + own.share};
  *problem.divisor = problem.reduction == PADDLIFY_MEAN ? static_cast<T>(all.share) : 1;
  if (problem.reduction != PADDLIFY_EACH) *loss = static_cast<T>(all.loss / *problem.divisor);
}

template <class T>
void backward_as(const Call& call, const Classification& given, const T* loss_gradient, T* input_gradient) {
  const CrossEntropy<T> problem = with_valid_targets<T>(given);
  each_tile(call, problem, [&](int64_t, int64_t first, int64_t count) {
    T all[kTile], each[kTile], own[kTile];
    for (int64_t at = 0; at < count; ++at) {
      const auto pulls = problem.pulls(first + at, loss_gradient);
      all[at] = pulls.all;
      each[at] = pulls.each;
      own[at] = pulls.own;
    }
    with_isa(call, [&](auto isa) { pull_tile<isa()>(problem, first, count, all, each, input_gradient); });
    T* result = input_gradient + problem.origin(first);
    for (int64_t at = 0; at < count; ++at) {
      const int64_t label = problem.target[first + at];
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the loop above ran as often.
      if (label != problem.ignored) result[label * problem.cells + at] -= own[at];
    }
  });
}

}  // namespace

void forward(const Call& call, const Classification& given, const Tensor& loss) {
  with_real(given.input, [&]<class T>(T) { forward_as(call, given, loss.data<T>()); });
}

void backward(const Call& call, const Classification& given, const Tensor& loss_gradient,
              const Tensor& input_gradient) {
  with_real(given.input,
            [&]<class T>(T) { backward_as(call, given, loss_gradient.data<T>(), input_gradient.data<T>()); });
}

}  // namespace paddlify::kernels::cross_entropy
