#include "sparse/holds.cuh"
#include "sparse/positions.hpp"

namespace paddlify::kernels::sparse {
namespace {

using Numbers = device::Scratch<int64_t>;

void write_all_keys(const Call& call, const Coordinates& coordinates, int64_t* keys) {
  device::fill_with_zeros(call, keys, coordinates.count * int64_t{sizeof *keys});
  for (int64_t axis = 0; axis < coordinates.axes; ++axis) {
    const int64_t* row = coordinates.data + axis * coordinates.count;
    const Key stride = coordinates.strides[axis];
    device::for_each(call, coordinates.count, [=] PADDLIFY_DEVICE(int64_t entry) {
      keys[entry] = static_cast<int64_t>(static_cast<Key>(keys[entry]) + static_cast<Key>(row[entry]) * stride);
    });
  }
}

// Turns `marks`, which has room for one more, into the sum before each, and writes their total.
void sum_marks(const Call& call, int64_t* marks, int64_t count, int64_t* total) {
  device::fill_with_zeros(call, marks + count, sizeof *marks);
  device::exclusive_sum(call, marks, marks, count + 1);
  device::for_each(call, 1, [=] PADDLIFY_DEVICE(int64_t) { *total = marks[count]; });
}

template <class Index>
void expand(const Call& call, const Index* starts, int64_t matrices, int64_t height, int64_t entries, int64_t* rows) {
  const auto valid = [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t row = item % (height + 1);
    return valid_start(starts + item - row, row, height, entries);
  };
  require(holds_for_all(call, matrices * (height + 1), valid), "starts", kBadStarts);
  device::for_each(call, matrices * entries, [=] PADDLIFY_DEVICE(int64_t item) {
    rows[item] = count_below(starts + item / entries * (height + 1), height, item % entries + 1) - 1;
  });
}

template <class Index>
void compress(const Call& call, const int64_t* rows, int64_t matrices, int64_t height, int64_t entries, Index* starts) {
  const auto valid = [=] PADDLIFY_DEVICE(int64_t item) {
    return valid_row(rows + item / entries * entries, item % entries, height);
  };
  require(holds_for_all(call, matrices * entries, valid), "rows", kBadRows);
  device::for_each(call, matrices * (height + 1), [=] PADDLIFY_DEVICE(int64_t item) {
    starts[item] = static_cast<Index>(count_below(rows + item / (height + 1) * entries, entries, item % (height + 1)));
  });
}

}  // namespace

void merge(const Call& call, const Coordinates& left, const Coordinates& right, std::uint8_t* steps, int64_t* shared) {
  const int64_t n = left.count, m = right.count;
  const Numbers key_memory(call, n + m), mark_memory(call, n + 1);
  int64_t *keys = key_memory.data(), *right_keys = keys + n, *marks = mark_memory.data();
  write_all_keys(call, left, keys);
  write_all_keys(call, right, right_keys);
  const auto rises = [=] PADDLIFY_DEVICE(int64_t item) {
    return item == 0 || item == n || keys[item - 1] < keys[item];
  };
  const bool in_order = holds_for_all(call, n + m, rises);
  // An entry's step comes after those of the lesser entries of both lists.
  device::for_each(call, n, [=] PADDLIFY_DEVICE(int64_t entry) {
    const int64_t below = in_order ? count_below(right_keys, m, keys[entry]) : 0;
    const bool paired = in_order && below < m && right_keys[below] == keys[entry];
    steps[entry + below] = paired ? PADDLIFY_STEP_BOTH : PADDLIFY_STEP_LEFT;
    marks[entry] = paired;
  });
  device::for_each(call, m, [=] PADDLIFY_DEVICE(int64_t entry) {
    const int64_t below = in_order ? count_below(keys, n, right_keys[entry]) : n;
    const bool paired = below < n && keys[below] == right_keys[entry];
    steps[entry + below + paired] = paired ? PADDLIFY_STEP_NEITHER : PADDLIFY_STEP_RIGHT;
  });
  sum_marks(call, marks, n, shared);
}

void group(const Call& call, const Coordinates& coordinates, int64_t* distinct, int64_t* places, int64_t* count) {
  const int64_t entries = coordinates.count, axes = coordinates.axes, *given = coordinates.data;
  const Numbers memory(call, 3 * entries + 1);
  int64_t *sorted = memory.data(), *order = sorted + entries, *numbers = order + entries;
  write_all_keys(call, coordinates, places);
  device::for_each(call, entries, [=] PADDLIFY_DEVICE(int64_t entry) { numbers[entry] = entry; });
  device::sort_pairs(call, places, sorted, numbers, order, entries);
  device::for_each(call, entries,
                   [=] PADDLIFY_DEVICE(int64_t at) { numbers[at] = at == 0 || sorted[at] != sorted[at - 1]; });
  sum_marks(call, numbers, entries, count);
  device::for_each(call, entries, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t place = numbers[at + 1] - 1;
    places[order[at]] = place;
    if (place != numbers[at]) return;
    for (int64_t axis = 0; axis < axes; ++axis) distinct[axis * entries + place] = given[axis * entries + order[at]];
  });
}

void find(const Call& call, const Coordinates& wanted, const Coordinates& stored, int64_t* places) {
  const int64_t count = stored.count;
  const Numbers memory(call, count);
  int64_t* keys = memory.data();
  write_all_keys(call, stored, keys);
  write_all_keys(call, wanted, places);
  device::for_each(call, wanted.count, [=] PADDLIFY_DEVICE(int64_t entry) {
    const int64_t below = count_below(keys, count, places[entry]);
    places[entry] = below < count && keys[below] == places[entry] ? below : -1;
  });
}

void expand_rows(const Call& call, const Tensor& starts, const Tensor& rows) {
  with_index(starts, [&]<class Index>(Index) {
    expand(call, starts.data<Index>(), rows.size(0), starts.size(1) - 1, rows.size(1), rows.data<int64_t>());
  });
}

void compress_rows(const Call& call, const Tensor& rows, const Tensor& starts) {
  with_index(starts, [&]<class Index>(Index) {
    compress(call, rows.data<int64_t>(), rows.size(0), starts.size(1) - 1, rows.size(1), starts.data<Index>());
  });
}

}  // namespace paddlify::kernels::sparse
