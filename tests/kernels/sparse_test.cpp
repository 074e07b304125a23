#include <algorithm>
#include <random>

#include "sparse/paddlify_sparse.h"
#include "support/fixture.hpp"

namespace paddlify::testing::sparse_tests {
namespace {

constexpr int64_t kExtents[] = {60, 7, 90}, kCells = kExtents[0] * kExtents[1] * kExtents[2];
constexpr int64_t kAdd = PADDLIFY_SPARSE_ADD, kMultiply = PADDLIFY_SPARSE_MULTIPLY, kDivide = PADDLIFY_SPARSE_DIVIDE;

// Row-major positions in the grid of kExtents.
using Cells = std::vector<int64_t>;

Cells random_cells(int64_t count, int64_t limit, unsigned seed) {
  std::mt19937 engine(seed);
  Cells cells(static_cast<std::size_t>(count));
  for (int64_t& cell : cells) cell = static_cast<int64_t>(engine()) % limit;
  return cells;
}

Cells coalesced(Cells cells) {
  std::sort(cells.begin(), cells.end());
  cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
  return cells;
}

Values as_values(const Cells& cells) { return {cells.begin(), cells.end()}; }

int64_t place_of(int64_t cell, const Cells& sorted) {
  const auto at = std::lower_bound(sorted.begin(), sorted.end(), cell);
  return at != sorted.end() && *at == cell ? at - sorted.begin() : -1;
}

// What the arithmetic should give, found one position at a time.
struct Expected {
  Cells cells;
  Values result, left_gradient, right_gradient;

  Expected(int64_t operation, double alpha, const Cells& left, const Cells& right)
      : alpha_(alpha), operation_(operation) {
    for (const Cells* side : {&left, &right}) {
      for (const int64_t cell : *side) {
        const bool shared = place_of(cell, left) >= 0 && place_of(cell, right) >= 0;
        if (shared || operation != kMultiply) cells.push_back(cell);
      }
    }
    cells = coalesced(cells);
    for (const int64_t cell : cells) picks_.emplace_back(place_of(cell, left), place_of(cell, right));
  }

  void compute(const Values& left, const Values& right, const Values& gradient, int64_t width) {
    left_gradient.assign(left.size(), 0);
    right_gradient.assign(right.size(), 0);
    for (const auto& [i, j] : picks_) {
      for (int64_t column = 0; column < width; ++column) {
        const double a = i < 0 ? 0 : left.data()[i * width + column], b = j < 0 ? 0 : right.data()[j * width + column];
        const double g = gradient[result.size()];
        const double outcomes[3][3] = {
            {a + alpha_ * b, g, alpha_ * g}, {a * b, g * b, g * a}, {a / b, g / b, -g * a / (b * b)}};
        result.push_back(outcomes[operation_][0]);
        if (i >= 0) left_gradient.data()[i * width + column] = outcomes[operation_][1];
        if (j >= 0) right_gradient.data()[j * width + column] = outcomes[operation_][2];
      }
    }
  }

 private:
  double alpha_;
  int64_t operation_;
  std::vector<std::pair<int64_t, int64_t>> picks_;
};

class Sparse : public KernelTest {
 protected:
  Array list(const Values& values, paddlify_dtype dtype = PADDLIFY_INT64) const {
    return backend.array(dtype, {std::ssize(values)}, values);
  }

  Array coordinates(const Cells& cells) const {
    Values values;
    int64_t stride = kCells;
    for (const int64_t extent : kExtents) {
      stride /= extent;
      for (const int64_t cell : cells) values.push_back(static_cast<double>(cell / stride % extent));
    }
    return backend.array(PADDLIFY_INT64, {3, std::ssize(cells)}, values);
  }

  Array steps_of(const Cells& left, const Cells& right) const {
    Array steps = backend.empty(PADDLIFY_UINT8, {std::ssize(left) + std::ssize(right)});
    const Array shared = list({-1});
    EXPECT_EQ(KERNEL(backend, sparse_merge)(coordinates(left), coordinates(right), +kExtents, steps, shared), "");
    const Values taken = steps.values();
    EXPECT_EQ(shared.values()[0], std::count(taken.begin(), taken.end(), double{PADDLIFY_STEP_BOTH}));
    return steps;
  }

  void check_arithmetic(const Cells& left, const Cells& right, int64_t width, paddlify_dtype dtype) const {
    const Array steps = steps_of(left, right), left_at = coordinates(left), right_at = coordinates(right);
    const Array a = backend.random(dtype, {std::ssize(left), width}, 1), da = backend.empty(dtype, a.sizes());
    const Array b = backend.random(dtype, {std::ssize(right), width}, 2, 1, 2), db = backend.empty(dtype, b.sizes());
    for (const int64_t operation : {kAdd, kMultiply, kDivide}) {
      const double alpha = operation == kAdd ? -2.5 : 1, tolerance = 2 * epsilon(dtype);
      Expected expected(operation, alpha, left, right);
      const int64_t count = std::ssize(expected.cells);
      const Array at = backend.empty(PADDLIFY_INT64, {3, count}), result = backend.empty(dtype, {count, width});
      const Array gradient = backend.random(dtype, result.sizes(), 3);
      expected.compute(a.values(), b.values(), gradient.values(), width);
      ASSERT_EQ(KERNEL(backend, sparse_combine)(operation, alpha, steps, left_at, right_at, a, b, at, result), "");
      ASSERT_EQ(KERNEL(backend, sparse_combine_backward)(operation, alpha, steps, gradient, a, b, da, db), "");
      EXPECT_EQ(at.values(), coordinates(expected.cells).values());
      EXPECT_TRUE(Near(result.values(), expected.result, tolerance));
      EXPECT_TRUE(Near(da.values(), expected.left_gradient, tolerance));
      EXPECT_TRUE(Near(db.values(), expected.right_gradient, tolerance));
    }
  }
};
ON_EVERY_BACKEND(Sparse);

TEST_P(Sparse, CombinesShortLists) {
  for (const paddlify_dtype dtype : backend.reals()) {
    for (unsigned seed = 0; seed < 16; ++seed) {
      SCOPED_TRACE(seed);
      const Cells left = coalesced(random_cells(int64_t{seed % 4} * 5, 20, seed));
      const Cells right = coalesced(random_cells(int64_t{seed / 4} * 5, 20, seed + 100));
      check_arithmetic(left, right, Sizes{1, 19, 0}[seed % 3], dtype);
    }
  }
}

TEST_P(Sparse, CombinesListsThatSpanBlocksAndThreads) {
  const int64_t count = backend.runs_cuda_code() ? 700 : 10000;
  const Cells left = coalesced(random_cells(count, kCells, 1)),
              right = coalesced(random_cells(count, kCells * 3 / 4, 2));
  check_arithmetic(left, right, 1, PADDLIFY_FLOAT32);
  // Every cut between threads meets a pair.
  Values paired;
  for (std::size_t entry = 0; entry < left.size(); ++entry) paired.insert(paired.end(), {3, 0});
  for (const int64_t threads : {1, 2, 3}) {
    backend.context.threads = threads;
    EXPECT_EQ(steps_of(left, left).values(), paired);
  }
}

TEST_P(Sparse, MergesListsThatAreNotCoalescedAsTorchDoes) {
  const Values concatenated = {1, 1, 1, 1, 2, 2, 2, 2, 2}, walked = {3, 0, 1, 3, 0, 1, 2, 2, 2};
  EXPECT_EQ(steps_of({3, 1, 3, 0}, {3, 3, 2, 1, 1}).values(), backend.runs_cuda_code() ? concatenated : walked);
  if (backend.runs_cuda_code()) return;
  const Cells left = random_cells(9000, kCells, 1), right = random_cells(9000, kCells, 2);
  const Values on_many = steps_of(left, right).values();
  backend.context.threads = 1;
  EXPECT_EQ(on_many, steps_of(left, right).values());
}

TEST_P(Sparse, DividesByAbsentEntriesButDoesNotScaleThem) {
  const Cells left = {0, 1, 2, 3}, right = {3, 4};
  const Array steps = steps_of(left, right), at = coordinates({0, 0, 0, 0, 0});
  const Array a = list({1, -1, 0, 6}, PADDLIFY_FLOAT32), b = list({2, 5}, PADDLIFY_FLOAT32);
  const Array result = backend.empty(PADDLIFY_FLOAT32, {5});
  const auto combine = KERNEL(backend, sparse_combine);
  ASSERT_EQ(combine(kDivide, 1.0, steps, coordinates(left), coordinates(right), a, b, at, result), "");
  EXPECT_TRUE(Near(result.values(), {INFINITY, -INFINITY, NAN, 3, 0}, 0));
  ASSERT_EQ(combine(kAdd, HUGE_VAL, steps, coordinates(left), coordinates(right), a, b, at, result), "");
  EXPECT_TRUE(Near(result.values(), {1, -1, 0, INFINITY, INFINITY}, 0));
  const Array gradient = list({1, 2, 3, 4, 5}, PADDLIFY_FLOAT32);
  ASSERT_EQ(KERNEL(backend, sparse_combine_backward)(kAdd, -1.0, steps, gradient, nullptr, nullptr, nullptr, b), "");
  EXPECT_EQ(b.values(), Values({-4, -5}));
}

TEST_P(Sparse, GroupsAndFindsEntries) {
  for (const int64_t count : {0, 1, 50, backend.runs_cuda_code() ? 500 : 20000}) {
    const Cells cells = random_cells(count, count == 50 ? 30 : kCells, 5), distinct = coalesced(cells);
    const Cells sought = random_cells(100, count == 50 ? 40 : kCells, 6);
    const Array columns = coordinates(Cells(cells.size())), places = list(Values(cells.size())), total = list({-1});
    ASSERT_EQ(KERNEL(backend, sparse_group)(coordinates(cells), +kExtents, columns, places, total), "");
    const auto places_of = [&distinct](Cells wanted) {
      for (int64_t& cell : wanted) cell = place_of(cell, distinct);
      return as_values(wanted);
    };
    Cells padded = distinct;
    padded.resize(cells.size());
    EXPECT_EQ(total.values()[0], distinct.size());
    EXPECT_EQ(columns.values(), coordinates(padded).values());
    EXPECT_EQ(places.values(), places_of(cells));
    const Array found = list(Values(sought.size()));
    ASSERT_EQ(KERNEL(backend, sparse_find)(coordinates(sought), coordinates(distinct), +kExtents, found), "");
    EXPECT_EQ(found.values(), places_of(sought));
  }
}

TEST_P(Sparse, TakesGridsOfAnySize) {
  const Array places = list({9, 9, 9}), count = list({9}), scalars = backend.empty(PADDLIFY_INT64, {0, 3});
  ASSERT_EQ(KERNEL(backend, sparse_group)(scalars, nullptr, scalars, places, count), "");
  EXPECT_EQ(places.values(), Values({0, 0, 0}));
  const Array far = backend.array(PADDLIFY_INT64, {2, 3}, {0x1p30, 1, 0x1p30, 5, 0x1p30, 4});
  const Array distinct = backend.empty(PADDLIFY_INT64, {2, 3});
  const int64_t large[] = {int64_t{1} << 31, int64_t{1} << 31}, too_large[] = {int64_t{1} << 32, int64_t{1} << 31};
  ASSERT_EQ(KERNEL(backend, sparse_group)(far, +large, distinct, places, count), "");
  EXPECT_EQ(places.values(), Values({2, 0, 1}));
  EXPECT_EQ(KERNEL(backend, sparse_group)(far, +too_large, distinct, places, count),
            "the sparse tensor is too large for 64-bit sizes");
}

TEST_P(Sparse, TakesAndAddsInto) {
  for (const paddlify_dtype dtype : backend.reals()) {
    for (const int64_t width : {1, backend.runs_cuda_code() ? 3 : 2100}) {
      constexpr int64_t kFew = 35, kMany = 50;
      Cells places = random_cells(kMany, kFew + 1, 1);
      for (int64_t& place : places) --place;
      places[3] = -1;
      const Array many = backend.random(dtype, {kMany, width}, 2), few = backend.empty(dtype, {kFew, width});
      const Values terms = many.values();
      ASSERT_EQ(KERNEL(backend, sparse_add_into)(many, list(as_values(places)), few), "");
      ASSERT_EQ(KERNEL(backend, sparse_take)(few, list(as_values(places)), many), "");
      const Values found = few.values();
      Values sums(found.size()), taken(terms.size());
      for (int64_t item = 0; item < kMany * width; ++item) {
        const int64_t place = places.data()[item / width], to = place * width + item % width;
        if (place < 0) continue;
        sums.data()[to] += terms.data()[item];
        taken.data()[item] = found.data()[to];
      }
      EXPECT_TRUE(Near(found, sums, 4 * epsilon(dtype)));
      EXPECT_EQ(many.values(), taken);
    }
  }
}

TEST_P(Sparse, ExpandsAndCompressesRows) {
  const Values starts = {0, 0, 2, 2, 3, 3, 0, 1, 1, 1, 1, 3}, rows = {1, 1, 3, 0, 4, 4};
  for (const paddlify_dtype dtype : {PADDLIFY_INT32, PADDLIFY_INT64}) {
    const Array expanded = backend.empty(PADDLIFY_INT64, {2, 3}), compressed = backend.empty(dtype, {2, 6});
    ASSERT_EQ(KERNEL(backend, sparse_expand_rows)(backend.array(dtype, {2, 6}, starts), expanded), "");
    EXPECT_EQ(expanded.values(), rows);
    ASSERT_EQ(KERNEL(backend, sparse_compress_rows)(expanded, compressed), "");
    EXPECT_EQ(compressed.values(), starts);
    ASSERT_EQ(KERNEL(backend, sparse_compress_rows)(backend.empty(PADDLIFY_INT64, {2, 0}), compressed), "");
    EXPECT_EQ(compressed.values(), Values(12));
  }
}

TEST_P(Sparse, RefusesIndicesBeforeFollowingThem) {
  const auto row = [this](const Values& values) {
    return backend.array(PADDLIFY_INT64, {1, std::ssize(values)}, values);
  };
  for (const Values& starts : {Values{1, 1, 2}, {0, -1, 2}, {0, 3, 2}, {0, 1, 1}}) {
    EXPECT_EQ(KERNEL(backend, sparse_expand_rows)(row(starts), row({0, 0})),
              "starts must rise from 0 to the number of values");
  }
  for (const Values& rows : {Values{1, 0}, {-1, 0}, {0, 2}}) {
    EXPECT_EQ(KERNEL(backend, sparse_compress_rows)(row(rows), row({0, 0, 0})),
              "rows must be in order and within the matrix");
  }
  const Array two = list({1, 2}, PADDLIFY_FLOAT32), at = coordinates({0, 1});
  EXPECT_EQ(KERNEL(backend, sparse_take)(two, list({0, 2}), two), "places has one that is out of range");
  EXPECT_EQ(KERNEL(backend, sparse_add_into)(two, list({-2, 0}), two), "places has one that is out of range");
  EXPECT_EQ(KERNEL(backend, sparse_combine)(kAdd, 1.0, list({3, 3, 1, 0}, PADDLIFY_UINT8), at, at, two, two, at, two),
            "steps do not fit the numbers of entries");
}

TEST_P(Sparse, RefusesArgumentsThatDoNotFit) {
  const Array two = list({1, 2}, PADDLIFY_FLOAT32), whole = list({1, 2}), at = coordinates({0, 1});
  const Array steps = steps_of({0, 1}, {0, 1}), flat = backend.empty(PADDLIFY_INT64, {2, 2}), count = list({0});
  const auto combine = KERNEL(backend, sparse_combine);
  EXPECT_EQ(combine(3, 1.0, steps, at, at, two, two, at, two), "operation is unknown");
  EXPECT_EQ(combine(kMultiply, 2.0, steps, at, at, two, two, at, two), "alpha is for sums only");
  EXPECT_EQ(combine(kAdd, 1.0, steps, at, flat, two, two, at, two), "right_coordinates has shape [2, 2], not [3, 2]");
  EXPECT_EQ(combine(kAdd, 1.0, steps, at, at, whole, two, at, two), "left has dtype int64, not float32");
  EXPECT_NE(combine(kAdd, 1.0, steps, at, at, whole, whole, at, whole), "");
  EXPECT_EQ(KERNEL(backend, sparse_combine_backward)(kDivide, 1.0, steps, two, two, nullptr, two, nullptr),
            "an operand is missing");
  const auto merge = KERNEL(backend, sparse_merge);
  EXPECT_EQ(merge(at, flat, +kExtents, steps, count), "right has shape [2, 2], not [3, 2]");
  EXPECT_EQ(merge(at, coordinates({0}), +kExtents, steps, count), "steps needs one element for each entry");
  EXPECT_EQ(merge(at, at, nullptr, steps, count), "extents is missing");
}

}  // namespace
}  // namespace paddlify::testing::sparse_tests
