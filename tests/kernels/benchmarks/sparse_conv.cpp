#include "benchmarks/benchmark.hpp"
#include "sparse_conv/paddlify_sparse_conv.h"

namespace paddlify::testing {
namespace {

constexpr int64_t kSide = 200, kPoints = kSide * kSide, kOffsets = 27, kChannels = 64;

// A sloping sheet of points, with the pairs and links of a 3 x 3 x 3 window, and features.
struct Scene {
  Scene(const Backend& on, int64_t its_kind) : backend(on), kind(its_kind) {
    Values cells;
    for (int64_t at = 0; at < kPoints; ++at) {
      for (const int64_t value : {int64_t{0}, at % kSide / 5, at / kSide, at % kSide}) {
        cells.push_back(static_cast<double>(value));
      }
    }
    points.assign(cells);
    find_pairs();
    int64_t total = 0;
    for (const double count : found.values()) total += counts.emplace_back(static_cast<int64_t>(count));
    const int64_t outputs = counts.back();
    sites = backend.empty(PADDLIFY_INT32, {outputs, 4});
    starts = backend.empty(PADDLIFY_INT64, {outputs + 1});
    links = backend.empty(PADDLIFY_INT32, {total - outputs, 2});
    find_links();
  }

  std::string find_pairs() const {
    return KERNEL(backend, sparse_conv_pairs)(points, grid.data(), window.data(), kind, sources, targets, found);
  }
  std::string find_sites() const {
    return KERNEL(backend, sparse_conv_sites)(points, grid.data(), window.data(), kind, sources, targets, counts.data(),
                                              sites);
  }
  std::string find_links() const {
    return KERNEL(backend, sparse_conv_links)(sources, targets, counts.data(), starts, links);
  }
  std::string convolve() const { return KERNEL(backend, sparse_conv)(x, weight, 0, nullptr, starts, links, result); }
  std::string weight_gradient() const {
    return KERNEL(backend, sparse_conv_weight_gradient)(x, x, sources, targets, counts.data(), weight);
  }
  std::string sum_pool() const { return KERNEL(backend, sparse_conv_sum_pool)(x, starts, links, result); }
  std::string max_pool() const { return KERNEL(backend, sparse_conv_max_pool)(x, starts, links, 0.0, result); }
  std::string max_pool_backward() const {
    return KERNEL(backend, sparse_conv_max_pool_backward)(x, x, x, starts, links, result);
  }

  const Backend& backend;
  int64_t kind;
  Sizes grid{1, kSide, kSide, kSide}, window = Sizes{3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}, counts;
  Array points = backend.empty(PADDLIFY_INT32, {kPoints, 4}), found = backend.empty(PADDLIFY_INT64, {kOffsets + 1});
  Array sources = backend.empty(PADDLIFY_INT32, {kOffsets, kPoints});
  Array targets = backend.empty(PADDLIFY_INT32, {kOffsets, kPoints});
  Array sites = points, starts = found, links = points;
  Array x = backend.random(PADDLIFY_FLOAT32, {kPoints, kChannels}, 1);
  Array weight = backend.random(PADDLIFY_FLOAT32, {kChannels, kOffsets, kChannels}, 2);
  Array result = backend.empty(PADDLIFY_FLOAT32, {kPoints, kChannels});
};

Preparation timed(std::string (Scene::*step)() const, int64_t kind = PADDLIFY_SPARSE_CONV_SUBMANIFOLD) {
  return [=](const Backend& backend) { return [step, scene = Scene(backend, kind)] { return (scene.*step)(); }; };
}

const Benchmark neighbours("sparse_conv_pairs, submanifold, 40000 points", timed(&Scene::find_pairs));
const Benchmark pairs("sparse_conv_pairs, 40000 points", timed(&Scene::find_pairs, PADDLIFY_SPARSE_CONV_PLAIN));
const Benchmark sites("sparse_conv_sites, 40000 points", timed(&Scene::find_sites, PADDLIFY_SPARSE_CONV_PLAIN));
const Benchmark links("sparse_conv_links, 40000 points", timed(&Scene::find_links));
const Benchmark convolution("sparse_conv, 40000 x 64", timed(&Scene::convolve));
const Benchmark weight_gradient("sparse_conv_weight_gradient, 40000 x 64", timed(&Scene::weight_gradient));
const Benchmark sum_pool("sparse_conv_sum_pool, 40000 x 64", timed(&Scene::sum_pool));
const Benchmark sparse_max_pool("sparse_conv_max_pool, 40000 x 64", timed(&Scene::max_pool));
const Benchmark max_pool_backward("sparse_conv_max_pool_backward, 40000 x 64", timed(&Scene::max_pool_backward));

}  // namespace
}  // namespace paddlify::testing
