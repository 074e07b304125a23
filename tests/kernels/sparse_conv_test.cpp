#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <random>

#include "sparse_conv/paddlify_sparse_conv.h"
#include "support/fixture.hpp"

namespace paddlify::testing::sparse_conv_tests {
namespace {

constexpr int64_t kPlain = PADDLIFY_SPARSE_CONV_PLAIN, kTransposed = PADDLIFY_SPARSE_CONV_TRANSPOSED,
                  kSubmanifold = PADDLIFY_SPARSE_CONV_SUBMANIFOLD;

struct Problem {
  std::vector<Sizes> points;
  Sizes grid, window;
  int64_t kind;

  size_t rank() const { return grid.size() - 1; }
  int64_t offsets() const {
    return std::accumulate(window.data(), window.data() + rank(), int64_t{1}, std::multiplies());
  }
};

// Offset, source and target.
using Pair = std::array<int64_t, 3>;

struct Pairing {
  std::vector<Pair> pairs;
  std::vector<Sizes> sites;
};

// Empty if the point reaches no cell.
Sizes reached(const Problem& problem, Sizes point, int64_t offset) {
  const size_t rank = problem.rank();
  for (size_t axis = rank; axis-- > 0; offset /= problem.window[axis]) {
    const int64_t stride = problem.window[rank + axis];
    const int64_t shift =
        offset % problem.window[axis] * problem.window[3 * rank + axis] - problem.window[2 * rank + axis];
    int64_t& coordinate = point[axis + 1];
    if (problem.kind != kTransposed && (coordinate - shift) % stride != 0) return {};
    coordinate = problem.kind == kTransposed ? coordinate * stride + shift : (coordinate - shift) / stride;
  }
  for (size_t axis = 0; axis <= rank; ++axis) {
    if (point[axis] < 0 || point[axis] >= problem.grid[axis]) return {};
  }
  return point;
}

Pairing naive_pairing(const Problem& problem) {
  Pairing found;
  std::map<Sizes, int64_t> rows;
  const bool keeps_points = problem.kind == kSubmanifold;
  if (keeps_points) found.sites = problem.points;
  for (size_t row = 0; row < found.sites.size(); ++row) rows.emplace(found.sites[row], row);
  const int64_t offsets = problem.offsets();
  for (int64_t offset = 0; offset < (keeps_points ? offsets / 2 + 1 : offsets); ++offset) {
    for (int64_t source = 0; source < std::ssize(problem.points); ++source) {
      const Sizes site = reached(problem, problem.points[source], offset);
      if (keeps_points && offset == offsets / 2) {
        found.pairs.push_back({offset, source, source});
      } else if (keeps_points && rows.contains(site)) {
        found.pairs.push_back({offset, source, rows[site]});
        found.pairs.push_back({offsets - 1 - offset, rows[site], source});
      } else if (!keeps_points && !site.empty()) {
        if (rows.emplace(site, rows.size()).second) found.sites.push_back(site);
        found.pairs.push_back({offset, source, rows[site]});
      }
    }
  }
  std::stable_sort(found.pairs.begin(), found.pairs.end(), [](const Pair& a, const Pair& b) { return a[0] < b[0]; });
  return found;
}

// Points repeat. Except in a submanifold, some lie outside the grid.
Problem random_problem(unsigned seed, int64_t count) {
  std::mt19937 engine(seed);
  const auto draw = [&](int64_t low, int64_t high) { return low + static_cast<int64_t>(engine() % (high - low + 1)); };
  const size_t rank = 1 + seed % 4;
  Problem problem{{}, Sizes(rank + 1, 2), Sizes(4 * rank), seed % 3};
  const bool centred = problem.kind == kSubmanifold;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t kernel = draw(1, 3) | (centred ? 1 : 0), dilation = draw(1, 2);
    problem.grid[axis + 1] = draw(3, 6);
    problem.window[axis] = kernel;
    problem.window[rank + axis] = centred ? 1 : draw(1, 3);
    problem.window[2 * rank + axis] = centred ? kernel / 2 * dilation : draw(0, 2);
    problem.window[3 * rank + axis] = dilation;
  }
  problem.points.assign(count, problem.grid);
  for (Sizes& point : problem.points) {
    for (int64_t& coordinate : point) coordinate = centred ? draw(0, coordinate - 1) : draw(-1, coordinate);
  }
  return problem;
}

Values flat(const std::vector<Sizes>& rows) {
  Values values;
  for (const Sizes& row : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

struct Tables {
  Array points, sources, targets;
  Sizes counts;
  int64_t inputs, outputs;
  std::vector<Pair> pairs;

  Tables swapped() const {
    Tables back{points, targets, sources, counts, outputs, inputs, pairs};
    for (Pair& pair : back.pairs) std::swap(pair[1], pair[2]);
    return back;
  }
};

struct Grouped {
  Array starts, links;
};

class SparseConv : public KernelTest {
 protected:
  Tables search(const Problem& problem, const std::string& error = "") {
    const int64_t count = std::ssize(problem.points), offsets = problem.offsets();
    Tables tables{backend.array(PADDLIFY_INT32, {count, std::ssize(problem.grid)}, flat(problem.points)),
                  backend.empty(PADDLIFY_INT32, {offsets, count}),
                  backend.empty(PADDLIFY_INT32, {offsets, count}),
                  {},
                  count,
                  0,
                  {}};
    const Array counts = backend.empty(PADDLIFY_INT64, {offsets + 1});
    const std::string outcome =
        KERNEL(backend, sparse_conv_pairs)(tables.points, problem.grid.data(), problem.window.data(), problem.kind,
                                           tables.sources, tables.targets, counts);
    EXPECT_EQ(outcome, error);
    if (!outcome.empty()) return tables;
    for (const double each : counts.values()) tables.counts.push_back(static_cast<int64_t>(each));
    tables.outputs = tables.counts.back();
    const Values sources = tables.sources.values(), targets = tables.targets.values();
    for (int64_t offset = 0; offset < offsets; ++offset) {
      for (int64_t at = offset * count; at < offset * count + tables.counts[offset]; ++at) {
        tables.pairs.push_back({offset, static_cast<int64_t>(sources[at]), static_cast<int64_t>(targets[at])});
      }
    }
    return tables;
  }

  void expect_pairing(const Problem& problem, const Pairing& expected) {
    const Tables tables = search(problem);
    EXPECT_TRUE(tables.pairs == expected.pairs);
    ASSERT_EQ(tables.outputs, std::ssize(expected.sites));
    if (problem.kind == kSubmanifold) return;
    const Array sites = backend.empty(PADDLIFY_INT32, {tables.outputs, std::ssize(problem.grid)});
    ASSERT_EQ(
        KERNEL(backend, sparse_conv_sites)(tables.points, problem.grid.data(), problem.window.data(), problem.kind,
                                           tables.sources, tables.targets, tables.counts.data(), sites),
        "");
    EXPECT_TRUE(Near(sites.values(), flat(expected.sites), 0));
  }

  Grouped group(const Tables& tables) {
    Grouped grouped{backend.empty(PADDLIFY_INT64, {tables.outputs + 1}),
                    backend.empty(PADDLIFY_INT32, {std::ssize(tables.pairs), 2})};
    EXPECT_EQ(KERNEL(backend, sparse_conv_links)(tables.sources, tables.targets, tables.counts.data(), grouped.starts,
                                                 grouped.links),
              "");
    return grouped;
  }

  // The output, and the gradients of the features and of the weight.
  std::array<Values, 3> convolve(const Tables& tables, const Array& x, const Array& weight, const Array& bias,
                                 const Array& gradient, paddlify_dtype dtype) {
    const Array y = backend.empty(dtype, gradient.sizes()), of_x = backend.empty(dtype, x.sizes());
    const Array of_weight = backend.empty(dtype, weight.sizes());
    const Grouped forth = group(tables), back = group(tables.swapped());
    EXPECT_EQ(KERNEL(backend, sparse_conv)(x, weight, 0, bias, forth.starts, forth.links, y), "");
    EXPECT_EQ(KERNEL(backend, sparse_conv)(gradient, weight, 1, nullptr, back.starts, back.links, of_x), "");
    EXPECT_EQ(KERNEL(backend, sparse_conv_weight_gradient)(x, gradient, tables.sources, tables.targets,
                                                           tables.counts.data(), of_weight),
              "");
    return {y.values(), of_x.values(), of_weight.values()};
  }

  void expect_convolution(const Problem& problem, int64_t in, int64_t out, paddlify_dtype dtype) {
    const Tables tables = search(problem);
    const int64_t offsets = problem.offsets();
    const Array x = backend.random(dtype, {tables.inputs, in}, 1),
                weight = backend.random(dtype, {out, offsets, in}, 2);
    const Array bias = backend.random(dtype, {out}, 3), gradient = backend.random(dtype, {tables.outputs, out}, 4);
    const Values xs = x.values(), ws = weight.values(), bs = bias.values(), gs = gradient.values();
    std::array<Values, 3> expected{Values(gs.size()), Values(xs.size()), Values(ws.size())};
    for (size_t at = 0; at < gs.size(); ++at) expected[0][at] = bs[at % bs.size()];
    for (const auto& [offset, source, target] : tables.pairs) {
      for (int64_t cell = 0; cell < out * in; ++cell) {
        const int64_t from = source * in + cell % in, to = target * out + cell / in;
        const int64_t through = (cell / in * offsets + offset) * in + cell % in;
        expected[0][to] += xs[from] * ws[through];
        expected[1][from] += gs[to] * ws[through];
        expected[2][through] += gs[to] * xs[from];
      }
    }
    // Half types are summed in float32 and rounded once.
    const double tolerance = epsilon(dtype) * (dtype == PADDLIFY_FLOAT32 || dtype == PADDLIFY_FLOAT64 ? 256 : 1);
    const auto found = convolve(tables, x, weight, bias, gradient, dtype);
    for (size_t at = 0; at < 3; ++at) EXPECT_TRUE(Near(found[at], expected[at], tolerance)) << "result " << at;
    backend.context.threads = 1;
    EXPECT_TRUE(convolve(tables, x, weight, bias, gradient, dtype) == found);
    backend.context.threads = 3;
  }
};

ON_EVERY_BACKEND(SparseConv);

// From spconv 2.3.8.
TEST_P(SparseConv, NumbersSitesAsSpconvDoes) {
  expect_pairing({{{0, 1, 1}, {0, 1, 2}, {1, 3, 3}}, {2, 2, 2}, {2, 2, 2, 2, 0, 0, 1, 1}, kPlain},
                 {{{2, 1, 0}, {3, 0, 1}, {3, 2, 2}}, {{0, 0, 1}, {0, 0, 0}, {1, 1, 1}}});
}

TEST_P(SparseConv, FindsThePairsOfRandomWindows) {
  for (unsigned seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    const Problem problem = random_problem(seed, seed < 3 ? 0 : 40);
    expect_pairing(problem, naive_pairing(problem));
  }
}

TEST_P(SparseConv, TellsApartCellsWhoseKeysDifferBeyond32Bits) {
  constexpr int64_t kSide = 1 << 19, kLast = kSide - 1;
  for (const int64_t kind : {kPlain, kTransposed, kSubmanifold}) {
    const Problem problem{
        {{0, 0, 1, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}, {1, kLast, kLast, kLast}, {1, kLast - 1, kLast, kLast}},
        {2, kSide, kSide, kSide},
        {3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1},
        kind};
    expect_pairing(problem, naive_pairing(problem));
  }
}

TEST_P(SparseConv, ConvolvesAndDifferentiates) {
  const std::vector<Sizes> channels{{1, 1}, {3, 5}, {16, 33}, {117, 4}, {2, 115}, {0, 2}, {2, 0}};
  for (const paddlify_dtype dtype : backend.reals()) {
    for (unsigned seed = 0; seed < channels.size(); ++seed) {
      SCOPED_TRACE(seed);
      expect_convolution(random_problem(4 * seed + 1, 12), channels[seed][0], channels[seed][1], dtype);
    }
    expect_convolution(random_problem(1, 0), 2, 3, dtype);
  }
}

TEST_P(SparseConv, SplitsManyPointsAmongThreadsAndBlocks) {
  Problem line{{}, {1, 6000}, {3, 1, 1, 1}, kSubmanifold};
  for (int64_t at = 0; at < 4400; ++at) line.points.push_back({0, at * 7 % 6000});
  expect_convolution(line, backend.runs_cuda_code() ? 1 : 16, backend.runs_cuda_code() ? 1 : 4, PADDLIFY_FLOAT64);
}

TEST_P(SparseConv, PoolsWithTiesAndNaN) {
  constexpr int64_t kChannels = 19;
  const Tables tables = search(random_problem(13, 40));
  const Grouped forth = group(tables), back = group(tables.swapped());
  for (const paddlify_dtype dtype : backend.reals()) {
    const Array x = backend.random(dtype, {tables.inputs, kChannels}, 1, -4, 3);
    const Array gradient = backend.random(dtype, {tables.outputs, kChannels}, 2);
    Values xs = x.values();
    for (double& value : xs) value = value > 2.8 ? NAN : std::round(value);
    x.assign(xs);
    const Values gs = gradient.values();
    Values sums(gs.size()), maxima(gs.size(), -2), of_x(xs.size());
    const auto each_cell = [&](const auto& visit) {
      for (const Pair& pair : tables.pairs) {
        for (int64_t at = 0; at < kChannels; ++at) visit(pair[1] * kChannels + at, pair[2] * kChannels + at);
      }
    };
    each_cell([&](int64_t from, int64_t to) { sums[to] += xs[from]; });
    each_cell([&](int64_t from, int64_t to) { maxima[to] = std::fmax(maxima[to], xs[from]); });
    each_cell([&](int64_t from, int64_t to) { of_x[from] += xs[from] == maxima[to] ? gs[to] : 0; });
    const Array y = backend.empty(dtype, gradient.sizes()), found = backend.empty(dtype, x.sizes());
    ASSERT_EQ(KERNEL(backend, sparse_conv_sum_pool)(x, forth.starts, forth.links, y), "");
    EXPECT_TRUE(Near(y.values(), sums, 0));
    ASSERT_EQ(KERNEL(backend, sparse_conv_max_pool)(x, forth.starts, forth.links, -2.0, y), "");
    EXPECT_TRUE(Near(y.values(), maxima, 0));
    ASSERT_EQ(KERNEL(backend, sparse_conv_max_pool_backward)(gradient, y, x, back.starts, back.links, found), "");
    EXPECT_TRUE(Near(found.values(), of_x, 4 * epsilon(dtype)));
  }
}

TEST_P(SparseConv, RefusesBadWindows) {
  constexpr int64_t kHuge = 1 << 30;
  search({{}, {1, 4}, {3, 1, 0, 1}, 3}, "the kind is unknown");
  search({{}, {1}, {1}, kPlain}, "points must have a batch and 1 to 4 coordinates");
  search({{}, {0, 4}, {3, 1, 0, 1}, kPlain}, "the batch size is not positive");
  search({{}, {1, 4}, {3, 0, 0, 1}, kPlain}, "the stride is not positive");
  search({{}, {1, 4}, {3, 1, -1, 1}, kPlain}, "the padding is negative");
  search({{}, {1, 4}, {3, 1, 0, kHuge}, kPlain}, "the dilated kernel is too large for 32-bit coordinates");
  search({{}, {kHuge, kHuge}, {3, 1, 0, 1}, kPlain}, "the grid has 2^60 cells or more");
  search({{}, {1, 4}, {2, 1, 1, 1}, kSubmanifold}, "a submanifold window must be odd and centred, with a stride of 1");
}

TEST_P(SparseConv, RefusesIndicesOutOfRange) {
  const Tables tables = search({{{0, 1}, {0, 2}}, {1, 4}, {1, 1, 0, 1}, kPlain});
  const Grouped grouped = group(tables);
  const Array x = backend.random(PADDLIFY_FLOAT32, {2, 1}, 1), y = backend.empty(PADDLIFY_FLOAT32, {2, 1});
  const Array weight = backend.random(PADDLIFY_FLOAT32, {1, 1, 1}, 2);
  const auto convolved = [&](const Values& starts, const Values& links) {
    return KERNEL(backend, sparse_conv)(x, weight, 0, nullptr, backend.array(PADDLIFY_INT64, {3}, starts),
                                        backend.array(PADDLIFY_INT32, {2, 2}, links), y);
  };
  EXPECT_EQ(convolved({0, 1, 2}, {0, 0, 1, 0}), "");
  EXPECT_EQ(convolved({0, 1, 3}, {0, 0, 1, 0}), "a link is out of range");
  EXPECT_EQ(convolved({0, 1, 2}, {0, 0, 2, 0}), "a link is out of range");
  EXPECT_EQ(convolved({0, 1, 2}, {0, 1, 1, 0}), "a link is out of range");

  const Array bad = backend.array(PADDLIFY_INT32, {1, 2}, {0, -1});
  const int64_t *counts = tables.counts.data(), too_many = 3;
  const auto of_weight = KERNEL(backend, sparse_conv_weight_gradient);
  EXPECT_EQ(of_weight(x, y, bad, tables.targets, counts, weight), "a source is out of range");
  EXPECT_EQ(of_weight(x, y, tables.sources, tables.targets, &too_many, weight), "a count of pairs is out of range");
  EXPECT_EQ(KERNEL(backend, sparse_conv_links)(tables.sources, bad, counts, grouped.starts, grouped.links),
            "a target is out of range");
}

}  // namespace
}  // namespace paddlify::testing::sparse_conv_tests
