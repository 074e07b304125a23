// Finds pairs by sorting. Stable sorts and prefix sums give the order that the CPU's serial pass gives.
#include "common/launch.cuh"
#include "sparse_conv/sparse_conv.hpp"

namespace paddlify::kernels::sparse_conv {
namespace {

using Numbers = device::Scratch<int64_t>;

// The first place whose key is not below `key`.
PADDLIFY_PORTABLE int64_t lower_bound(const int64_t* keys, int64_t count, int64_t key) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    if (keys[middle] < key) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// Keys with a value each. Fill `keys` and `values`, and `sort` fills the other two.
struct Sorting {
  Sorting(const Call& call, int64_t size)
      : memory(call, 4 * size),
        count(size),
        keys(memory.data()),
        values(keys + size),
        sorted_keys(values + size),
        sorted_values(sorted_keys + size) {}

  void sort(const Call& call) const { device::sort_pairs(call, keys, sorted_keys, values, sorted_values, count); }

  Numbers memory;
  int64_t count;
  int64_t *keys, *values, *sorted_keys, *sorted_values;
};

// For each of the first `offsets` offsets and each point, the key that it reaches, or -1.
void reach_keys(const Call& call, const Window window, const int32_t* points, int64_t width, int64_t offsets,
                int64_t* keys) {
  device::for_each(call, offsets * width, [=] PADDLIFY_DEVICE(int64_t item) {
    int32_t site[kMostAxes + 1];
    keys[item] = window.reach(points + item % width * window.columns(), window.positions_of(item / width), site);
  });
}

// `before` has one more entry than `found`, and counts the earlier entries that are not negative.
void count_found(const Call& call, const int64_t* found, int64_t count, int64_t* before) {
  device::for_each(call, count + 1,
                   [=] PADDLIFY_DEVICE(int64_t item) { before[item] = item < count && found[item] >= 0; });
  device::exclusive_sum(call, before, before, count + 1);
}

void pair_with_new_sites(const Call& call, const Window& window, const int32_t* points, const Pairs pairs,
                         int64_t* counts) {
  const int64_t width = pairs.width, items = pairs.offsets * width;
  const Numbers key_memory(call, items), before_memory(call, items + 1);
  int64_t *const keys = key_memory.data(), *const before = before_memory.data();
  reach_keys(call, window, points, width, pairs.offsets, keys);
  count_found(call, keys, items, before);
  const int64_t total = device::read(call, before + items);

  const Sorting sorting(call, total);
  int64_t *const found_keys = sorting.keys, *const found_items = sorting.values;
  device::for_each(call, items, [=] PADDLIFY_DEVICE(int64_t item) {
    if (keys[item] < 0) return;
    found_keys[before[item]] = keys[item];
    found_items[before[item]] = item;
  });
  sorting.sort(call);

  // A site's number is the count of the pairs before its first one that were themselves first.
  const int64_t *const sorted_keys = sorting.sorted_keys, *const sorted_items = sorting.sorted_values;
  const Numbers number_memory(call, total + 1);
  int64_t* const numbers = number_memory.data();
  device::for_each(call, total + 1, [=] PADDLIFY_DEVICE(int64_t at) {
    if (at == total) {
      numbers[at] = 0;
    } else {
      numbers[before[sorted_items[at]]] = at == 0 || sorted_keys[at] != sorted_keys[at - 1];
    }
  });
  device::exclusive_sum(call, numbers, numbers, total + 1);
  device::for_each(call, total, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t item = sorted_items[at], row = item - item % width, place = row + before[item] - before[row];
    pairs.sources[place] = static_cast<int32_t>(item - row);
    pairs.targets[place] =
        static_cast<int32_t>(numbers[before[sorted_items[lower_bound(sorted_keys, at, sorted_keys[at])]]]);
  });
  device::for_each(call, pairs.offsets + 1, [=] PADDLIFY_DEVICE(int64_t offset) {
    counts[offset] = offset == pairs.offsets ? numbers[total] : before[(offset + 1) * width] - before[offset * width];
  });
}

// Only the offsets before the centre are searched. Those after it have the same pairs, swapped.
void pair_with_neighbours(const Call& call, const Window window, const int32_t* points, const Pairs pairs,
                          int64_t* counts) {
  const int64_t width = pairs.width, centre = pairs.offsets / 2, items = centre * width;
  const Sorting sorting(call, width);
  int64_t *const own_keys = sorting.keys, *const own_rows = sorting.values;
  device::for_each(call, width, [=] PADDLIFY_DEVICE(int64_t row) {
    own_keys[row] = window.own_key(points + row * window.columns());
    own_rows[row] = row;
    pairs.sources[items + row] = pairs.targets[items + row] = static_cast<int32_t>(row);
  });
  sorting.sort(call);

  const int64_t *const sorted_keys = sorting.sorted_keys, *const sorted_rows = sorting.sorted_values;
  const Numbers found_memory(call, items), before_memory(call, items + 1);
  int64_t *const found = found_memory.data(), *const before = before_memory.data();
  reach_keys(call, window, points, width, centre, found);
  device::for_each(call, items, [=] PADDLIFY_DEVICE(int64_t item) {
    const int64_t key = found[item], at = key < 0 ? width : lower_bound(sorted_keys, width, key);
    found[item] = at < width && sorted_keys[at] == key ? sorted_rows[at] : -1;
  });
  count_found(call, found, items, before);
  device::for_each(call, items, [=] PADDLIFY_DEVICE(int64_t item) {
    if (found[item] < 0) return;
    const int64_t row = item - item % width, column = before[item] - before[row], opposite = 2 * items - row;
    pairs.sources[row + column] = pairs.targets[opposite + column] = static_cast<int32_t>(item - row);
    pairs.targets[row + column] = pairs.sources[opposite + column] = static_cast<int32_t>(found[item]);
  });
  device::for_each(call, centre + 1, [=] PADDLIFY_DEVICE(int64_t offset) {
    if (offset == centre) {
      counts[centre] = counts[pairs.offsets] = width;
    } else {
      counts[offset] = counts[2 * centre - offset] = before[(offset + 1) * width] - before[offset * width];
    }
  });
}

// A flag that any thread may raise.
class Fault {
 public:
  explicit Fault(const Call& call) : call_(call), flag_(call, 1) {
    device::fill_with_zeros(call, flag(), sizeof(int64_t));
  }
  int64_t* flag() const { return flag_.data(); }
  bool raised() const { return device::read(call_, flag()) != 0; }

 private:
  const Call& call_;
  Numbers flag_;
};

}  // namespace

bool all_below(const Call& call, const Pairs& pairs, const int32_t* table, int64_t limit) {
  const Fault fault(call);
  int64_t* const flag = fault.flag();
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const int32_t* row = table + offset * pairs.width;
    device::for_each(call, pairs.counts[offset], [=] PADDLIFY_DEVICE(int64_t at) {
      if (row[at] < 0 || row[at] >= limit) *flag = 1;
    });
  }
  return !fault.raised();
}

bool all_sound(const Call& call, const Links& links, int64_t sources, int64_t offsets) {
  const Fault fault(call);
  int64_t* const flag = fault.flag();
  device::for_each(call, links.rows + links.total, [=] PADDLIFY_DEVICE(int64_t item) {
    const bool sound =
        item < links.rows ? links.has_sound_bounds(item) : links.links[item - links.rows].is_within(sources, offsets);
    if (!sound) *flag = 1;
  });
  return !fault.raised();
}

void find_pairs(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int64_t* counts) {
  if (window.kind == PADDLIFY_SPARSE_CONV_SUBMANIFOLD) return pair_with_neighbours(call, window, points, pairs, counts);
  pair_with_new_sites(call, window, points, pairs, counts);
}

// Every pair of a site writes the same numbers.
void find_sites(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int32_t* sites) {
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const Positions positions = window.positions_of(offset);
    device::for_each(call, pairs.counts[offset], [=] PADDLIFY_DEVICE(int64_t column) {
      const int64_t at = offset * pairs.width + column;
      window.reach(points + pairs.sources[at] * window.columns(), positions,
                   sites + pairs.targets[at] * window.columns());
    });
  }
}

void group_by_target(const Call& call, const Pairs& pairs, const Links& links) {
  const Sorting sorting(call, pairs.total);
  for (int64_t offset = 0, first = 0; offset < pairs.offsets; first += pairs.counts[offset++]) {
    int64_t *const targets = sorting.keys + first, *const places = sorting.values + first;
    device::for_each(call, pairs.counts[offset], [=] PADDLIFY_DEVICE(int64_t column) {
      places[column] = offset * pairs.width + column;
      targets[column] = pairs.targets[places[column]];
    });
  }
  sorting.sort(call);
  const int64_t *const sorted_targets = sorting.sorted_keys, *const sorted_places = sorting.sorted_values;
  device::for_each(call, pairs.total, [=] PADDLIFY_DEVICE(int64_t at) {
    links.links[at] = {pairs.sources[sorted_places[at]], static_cast<int32_t>(sorted_places[at] / pairs.width)};
  });
  device::for_each(call, links.rows + 1, [=] PADDLIFY_DEVICE(int64_t row) {
    links.starts[row] = lower_bound(sorted_targets, links.total, row);
  });
}

}  // namespace paddlify::kernels::sparse_conv
