#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <vector>

#include "sparse/positions.hpp"

namespace paddlify::kernels::sparse {
namespace {

Key key_of(const Coordinates& coordinates, int64_t entry) {
  Key key = 0;
  for (int64_t axis = 0; axis < coordinates.axes; ++axis) {
    key += static_cast<Key>(coordinates.data[axis * coordinates.count + entry]) * coordinates.strides[axis];
  }
  return key;
}

template <class T>
std::unique_ptr<T[]> scratch(int64_t count) {
  return std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(count));
}

void write_all_keys(const Call& call, const Coordinates& coordinates, Key* keys) {
  with_isa(call, [&](auto isa) {
    parallel_for(call, coordinates.count, grain_for(1), [&](int64_t begin, int64_t end) {
      write_keys<isa()>(coordinates, {begin, end}, keys + begin);
    });
  });
}

struct Cut {
  int64_t left, right;
};

// The entries that the first `steps` steps take from two coalesced lists. Equal entries stay together.
Cut cut_after(const Coordinates& left, const Coordinates& right, int64_t steps) {
  int64_t low = std::max<int64_t>(0, steps - right.count), high = std::min(steps, left.count);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (key_of(left, middle) <= key_of(right, steps - middle - 1)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const int64_t rest = steps - low;
  const bool parts_a_pair = low > 0 && rest < right.count && key_of(left, low - 1) == key_of(right, rest);
  return {low, rest + (parts_a_pair ? 1 : 0)};
}

struct Keyed {
  Key key;
  int64_t entry;
};

// A stable radix sort by the lowest `bits` bits.
void sort_bucket(Keyed* bucket, int64_t count, int bits, std::vector<Keyed>& spare) {
  if (count < 2) return;
  spare.resize(std::max(spare.size(), static_cast<std::size_t>(count)));
  Keyed *from = bucket, *to = spare.data();
  for (int shift = 0; shift < bits; shift += 8) {
    std::array<int64_t, 256> starts{};
    for (int64_t at = 0; at < count; ++at) ++starts[from[at].key >> shift & 255];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
    for (int64_t at = 0; at < count; ++at) to[starts[from[at].key >> shift & 255]++] = from[at];
    std::swap(from, to);
  }
  if (from != bucket) std::copy_n(from, count, bucket);
}

// Entries dealt by the top bits of their keys into buckets that fit the cache, and that threads can sort apart.
struct Buckets {
  Buckets(const Key* keys, int64_t entries) : items(scratch<Keyed>(entries)) {
    const auto bits = static_cast<int>(std::bit_width(std::reduce(keys, keys + entries, Key{1}, std::bit_or())));
    const int top = std::min(bits, std::clamp(static_cast<int>(std::bit_width(static_cast<Key>(entries))) - 12, 1, 10));
    low_bits = bits - top;
    count = int64_t{1} << top;
    for (int64_t entry = 0; entry < entries; ++entry) ++starts[keys[entry] >> low_bits];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), int64_t{0});
    auto next = starts;
    for (int64_t entry = 0; entry < entries; ++entry)
      items.get()[next[keys[entry] >> low_bits]++] = {keys[entry], entry};
  }

  std::span<Keyed> operator[](int64_t bucket) const {
    return {items.get() + starts.data()[bucket], items.get() + starts.data()[bucket + 1]};
  }

  std::unique_ptr<Keyed[]> items;
  std::array<int64_t, 1025> starts{};
  int64_t count;
  int low_bits;
};

}  // namespace

void merge(const Call& call, const Coordinates& left, const Coordinates& right, std::uint8_t* steps, int64_t* shared) {
  with_isa(call, [&](auto isa) {
    std::atomic<int64_t> total = 0;
    std::atomic<bool> in_order = true;
    parallel_for(call, left.count + right.count, grain_for(4), [&](int64_t begin, int64_t end) {
      const Cut from = cut_after(left, right, begin), to = cut_after(left, right, end);
      const int64_t found =
          from.left <= to.left && from.right <= to.right
              ? merge_spans<isa()>(left, {from.left, to.left}, right, {from.right, to.right}, true, steps)
              : -1;
      total += found;
      if (found < 0) in_order = false;
    });
    // Out of order, each step depends on all those before it.
    *shared =
        in_order ? total.load() : merge_spans<isa()>(left, {0, left.count}, right, {0, right.count}, false, steps);
  });
}

void group(const Call& call, const Coordinates& coordinates, int64_t* distinct, int64_t* places, int64_t* count) {
  const int64_t entries = coordinates.count;
  auto* keys = reinterpret_cast<Key*>(places);
  write_all_keys(call, coordinates, keys);
  const Buckets buckets(keys, entries);
  const int64_t grain = grain_for(8 * entries / buckets.count);
  decltype(buckets.starts) before{};
  parallel_for(call, buckets.count, grain, [&](int64_t begin, int64_t end) {
    std::vector<Keyed> spare;
    for (int64_t bucket = begin; bucket < end; ++bucket) {
      const std::span<Keyed> items = buckets[bucket];
      sort_bucket(items.data(), std::ssize(items), buckets.low_bits, spare);
      int64_t found = 0;
      for (std::size_t at = 0; at < items.size(); ++at) found += at == 0 || items[at].key != items[at - 1].key;
      before.data()[bucket] = found;
    }
  });
  std::exclusive_scan(before.begin(), before.end(), before.begin(), int64_t{0});
  *count = before.back();
  parallel_for(call, buckets.count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t bucket = begin; bucket < end; ++bucket) {
      const std::span<Keyed> items = buckets[bucket];
      int64_t place = before.data()[bucket] - 1;
      for (std::size_t at = 0; at < items.size(); ++at) {
        place += at == 0 || items[at].key != items[at - 1].key;
        places[items[at].entry] = place;
        for (int64_t axis = 0; axis < coordinates.axes; ++axis) {
          distinct[axis * entries + place] = coordinates.data[axis * entries + items[at].entry];
        }
      }
    }
  });
}

void find(const Call& call, const Coordinates& wanted, const Coordinates& stored, int64_t* places) {
  if (stored.count == 0) return void(std::fill_n(places, wanted.count, -1));
  const auto memory = scratch<Key>(stored.count);
  const Key* keys = memory.get();
  write_all_keys(call, stored, memory.get());
  parallel_for(call, wanted.count, grain_for(20), [&](int64_t begin, int64_t end) {
    // The searches of a batch halve in step, so that their cache misses overlap.
    constexpr int64_t kBatch = 32;
    for (int64_t first = begin; first < end; first += kBatch) {
      const int64_t batch = std::min(kBatch, end - first);
      Key sought[kBatch];
      int64_t low[kBatch] = {};
      for (int64_t at = 0; at < batch; ++at) sought[at] = key_of(wanted, first + at);
      for (int64_t length = stored.count; length > 1; length -= length / 2) {
        const int64_t half = length / 2;
        for (int64_t at = 0; at < batch; ++at) low[at] += half & -int64_t{keys[low[at] + half] <= sought[at]};
      }
      for (int64_t at = 0; at < batch; ++at) places[first + at] = low[at] | -int64_t{keys[low[at]] != sought[at]};
    }
  });
}

void expand_rows(const Call&, const Tensor& starts, const Tensor& rows) {
  const int64_t height = starts.size(1) - 1, entries = rows.size(1);
  with_index(starts, [&]<class Index>(Index) {
    for (int64_t matrix = 0; matrix < rows.size(0); ++matrix) {
      const Index* from = starts.data<Index>() + matrix * (height + 1);
      int64_t* to = rows.data<int64_t>() + matrix * entries;
      // Marks and a running maximum, since the lengths of rows make poor branches.
      std::fill_n(to, entries, 0);
      for (int64_t row = 0; row <= height; ++row) {
        require(valid_start(from, row, height, entries), "starts", kBadStarts);
        if (from[row] < entries) to[from[row]] = row;
      }
      for (int64_t entry = 0, row = 0; entry < entries; ++entry) to[entry] = row = std::max(row, to[entry]);
    }
  });
}

void compress_rows(const Call&, const Tensor& rows, const Tensor& starts) {
  const int64_t height = starts.size(1) - 1, entries = rows.size(1);
  with_index(starts, [&]<class Index>(Index) {
    for (int64_t matrix = 0; matrix < rows.size(0); ++matrix) {
      const int64_t* from = rows.data<int64_t>() + matrix * entries;
      Index* to = starts.data<Index>() + matrix * (height + 1);
      std::fill_n(to, height + 1, 0);
      for (int64_t entry = 0; entry < entries; ++entry) {
        require(valid_row(from, entry, height), "rows", kBadRows);
        to[from[entry] + 1] = static_cast<Index>(entry + 1);
      }
      for (int64_t row = 0; row < height; ++row) to[row + 1] = std::max(to[row + 1], to[row]);
    }
  });
}

}  // namespace paddlify::kernels::sparse
