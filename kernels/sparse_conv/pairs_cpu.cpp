// Finds pairs with a hash table of the occupied cells.
#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <utility>
#include <vector>

#include "common/processor.hpp"
#include "sparse_conv/sparse_conv.hpp"

namespace paddlify::kernels::sparse_conv {
namespace {

template <class T>
auto uninitialised(int64_t count) {
  return std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(count));
}

// Spreads keys over a power of two of places.
class Hash {
 public:
  explicit Hash(int64_t fewest_places)
      : shift_(std::countl_zero(static_cast<std::uint64_t>(std::max<int64_t>(fewest_places, 64) - 1))) {}

  std::size_t places() const { return std::size_t{1} << (64 - shift_); }
  std::size_t operator()(int64_t key) const {
    // One multiplication alone would put the cells of some regular grids in long runs.
    const std::uint64_t mixed = static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15U;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U >> shift_;
  }

 private:
  int shift_;
};

// From a key to the row of `keys` that holds it.
class RowTable {
 public:
  RowTable(int64_t most_rows, const int64_t* keys) : hash_(2 * most_rows), rows_(hash_.places(), -1), keys_(keys) {}

  // The row, or the free place for it, which holds -1.
  int32_t& operator[](int64_t key) {
    std::size_t at = hash_(key);
    while (rows_[at] >= 0 && keys_[rows_[at]] != key) at = (at + 1) & (hash_.places() - 1);
    return rows_[at];
  }
  void prefetch(int64_t key) const { __builtin_prefetch(&rows_[hash_(key)]); }

 private:
  Hash hash_;
  std::vector<int32_t> rows_;
  const int64_t* keys_;
};

// Rules out most empty cells with one bit each, and so without a branch.
class KeyFilter {
 public:
  explicit KeyFilter(int64_t keys) : hash_(16 * keys), bits_(hash_.places() / 64) {}

  void add(int64_t key) { bits_[hash_(key) / 64] |= std::uint64_t{1} << hash_(key) % 64; }
  bool may_hold(int64_t key) const { return (bits_[hash_(key) / 64] >> hash_(key) % 64 & 1) != 0; }

 private:
  Hash hash_;
  std::vector<std::uint64_t> bits_;
};

// A reached key is a sum of one term for each axis, so the terms are worked out once and not for every offset.
class ReachedKeys {
 public:
  struct Terms {
    std::array<const int64_t*, kMostAxes> of_axis;
    // Negative if the point reaches no cell.
    int64_t operator[](int64_t at) const { return of_axis[0][at] + of_axis[1][at] + of_axis[2][at] + of_axis[3][at]; }
  };

  ReachedKeys(const Call& call, const Window& window, const int32_t* points, int64_t count)
      : window_(window), count_(count), zeros_(static_cast<std::size_t>(count)) {
    for (std::size_t axis = 0; axis < window.rank; ++axis) {
      terms_[axis] = uninitialised<int64_t>(window.axes[axis].kernel * count);
    }
    parallel_for(call, count, grain_for(32), [&](int64_t begin, int64_t end) {
      for (std::size_t axis = 0; axis < window.rank; ++axis) fill(axis, points, begin, end);
    });
  }

  Terms through(int64_t offset) const {
    Terms terms{};
    terms.of_axis.fill(zeros_.data());
    const Positions positions = window_.positions_of(offset);
    for (std::size_t axis = 0; axis < window_.rank; ++axis) {
      terms.of_axis[axis] = terms_[axis].get() + positions[axis] * count_;
    }
    return terms;
  }

 private:
  void fill(std::size_t number, const int32_t* points, int64_t begin, int64_t end) const {
    const Window window = window_;
    const Axis axis = window.axes[number];
    const int64_t batch_step = number == 0 ? window.batch_step : 0;
    for (int64_t position = 0; position < axis.kernel; ++position) {
      int64_t* terms = terms_[number].get() + position * count_;
      for (int64_t at = begin; at < end; ++at) {
        const int32_t* point = points + at * window.columns();
        const int64_t reached = axis.reach(point[number + 1], position, window.transposed());
        const int64_t base = window.has_batch(point[0]) ? point[0] * batch_step : -kKeyLimit;
        const int64_t missed = reached >> 63;
        terms[at] = (missed & -kKeyLimit) | (~missed & (base + reached * axis.key_step));
      }
    }
  }

  const Window& window_;
  int64_t count_;
  std::vector<int64_t> zeros_;
  std::array<std::unique_ptr<int64_t[]>, kMostAxes> terms_;
};

// Lists the rows of [0, count) that pass, with no branch to mispredict, and returns how many did.
template <class Test>
int64_t select_rows(int64_t count, int32_t* rows, const Test& passes) {
  int64_t kept = 0;
  for (int64_t row = 0; row < count; ++row) {
    rows[kept] = static_cast<int32_t>(row);
    kept += passes(row);
  }
  return kept;
}

void pair_with_new_sites(const Call& call, const Window& window, const ReachedKeys& reached, const Pairs& pairs,
                         int64_t* counts) {
  parallel_for(call, pairs.offsets, grain_for(pairs.width), [&](int64_t begin, int64_t end) {
    for (int64_t offset = begin; offset < end; ++offset) {
      const auto keys = reached.through(offset);
      counts[offset] =
          select_rows(pairs.width, pairs.sources + offset * pairs.width, [&](int64_t row) { return keys[row] >= 0; });
    }
  });
  int64_t total = 0;
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) total += counts[offset];
  const int64_t most_sites = std::min(total, window.batches * window.batch_step);
  const auto site_keys = uninitialised<int64_t>(most_sites), wanted_keys = uninitialised<int64_t>(pairs.width);
  int64_t* const wanted = wanted_keys.get();
  RowTable table(most_sites, site_keys.get());
  constexpr int64_t kLookAhead = 12;
  int32_t sites = 0;
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const auto keys = reached.through(offset);
    const int64_t first = offset * pairs.width, count = counts[offset];
    for (int64_t at = 0; at < count; ++at) wanted[at] = keys[pairs.sources[first + at]];
    for (int64_t at = 0; at < count; ++at) {
      table.prefetch(wanted[std::min(at + kLookAhead, count - 1)]);
      int32_t& site = table[wanted[at]];
      if (site < 0) {
        site_keys.get()[sites] = wanted[at];
        site = sites++;
      }
      pairs.targets[first + at] = site;
    }
  }
  counts[pairs.offsets] = sites;
}

// Only the offsets before the centre are searched. Those after it have the same pairs, swapped.
void pair_with_neighbours(const Call& call, const Window& window, const int32_t* points, const ReachedKeys& reached,
                          const Pairs& pairs, int64_t* counts) {
  const int64_t width = pairs.width, centre = pairs.offsets / 2;
  const auto own_keys = uninitialised<int64_t>(width);
  RowTable table(width, own_keys.get());
  KeyFilter filter(width);
  for (int32_t row = 0; row < width; ++row) {
    const int64_t key = own_keys.get()[row] = window.own_key(points + row * window.columns());
    filter.add(key);
    if (int32_t& first = table[key]; first < 0) first = row;
    pairs.sources[centre * width + row] = pairs.targets[centre * width + row] = row;
  }
  counts[centre] = counts[pairs.offsets] = width;
  parallel_for(call, centre, grain_for(4 * width), [&](int64_t begin, int64_t end) {
    for (int64_t offset = begin; offset < end; ++offset) {
      const auto keys = reached.through(offset);
      int32_t *sources = pairs.sources + offset * width, *targets = pairs.targets + offset * width;
      const int64_t likely = select_rows(width, sources, [&](int64_t row) { return filter.may_hold(keys[row]); });
      int64_t count = 0;
      for (int64_t at = 0; at < likely; ++at) {
        const int64_t key = keys[sources[at]];
        sources[count] = sources[at];
        targets[count] = key < 0 ? -1 : table[key];
        count += targets[count] >= 0;
      }
      const int64_t opposite = pairs.offsets - 1 - offset;
      std::copy_n(sources, count, pairs.targets + opposite * width);
      std::copy_n(targets, count, pairs.sources + opposite * width);
      counts[offset] = counts[opposite] = count;
    }
  });
}

// Calls `visit(offset, source, target)` in order.
template <class Visit>
void each_pair(const Pairs pairs, const Visit& visit) {
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const int64_t first = offset * pairs.width, end = first + pairs.counts[offset];
    for (int64_t at = first; at < end; ++at) visit(static_cast<int32_t>(offset), pairs.sources[at], pairs.targets[at]);
  }
}

}  // namespace

bool all_below(const Call&, const Pairs& pairs, const int32_t* table, int64_t limit) {
  const auto bound = static_cast<std::uint32_t>(std::min(limit, int64_t{1} << 31));
  std::uint32_t beyond = 0;
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const int32_t* row = table + offset * pairs.width;
    for (int64_t at = 0; at < pairs.counts[offset]; ++at) beyond |= static_cast<std::uint32_t>(row[at]) >= bound;
  }
  return beyond == 0;
}

bool all_sound(const Call& call, const Links& links, int64_t sources, int64_t offsets) {
  std::atomic<bool> sound = true;
  for (int64_t row = 0; row < links.rows; ++row) {
    if (!links.has_sound_bounds(row)) return false;
  }
  parallel_for(call, links.total, grain_for(1), [&](int64_t begin, int64_t end) {
    if (!std::all_of(links.links + begin, links.links + end,
                     [=](Link link) { return link.is_within(sources, offsets); })) {
      sound = false;
    }
  });
  return sound;
}

void find_pairs(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int64_t* counts) {
  const ReachedKeys reached(call, window, points, pairs.width);
  if (window.kind == PADDLIFY_SPARSE_CONV_SUBMANIFOLD) {
    pair_with_neighbours(call, window, points, reached, pairs, counts);
  } else {
    pair_with_new_sites(call, window, reached, pairs, counts);
  }
}

// A site is written through the first pair that reaches it. Sites are numbered in that order, so each offset's new
// ones follow the largest target of the offsets before it.
void find_sites(const Call& call, const Window& window, const int32_t* points, const Pairs& pairs, int32_t* sites) {
  std::vector<int32_t> last_known{-1};
  for (int64_t offset = 0; offset < pairs.offsets; ++offset) {
    const int32_t* targets = pairs.targets + offset * pairs.width;
    int32_t last = last_known.back();
    for (int64_t at = 0; at < pairs.counts[offset]; ++at) last = std::max(last, targets[at]);
    last_known.push_back(last);
  }
  parallel_for(call, pairs.offsets, grain_for(8 * pairs.total / pairs.offsets), [&](int64_t begin, int64_t end) {
    for (int64_t offset = begin; offset < end; ++offset) {
      const Positions positions = window.positions_of(offset);
      const int64_t first = offset * pairs.width, columns = window.columns();
      const int32_t known = last_known[static_cast<std::size_t>(offset)];
      for (int64_t at = first; at < first + pairs.counts[offset]; ++at) {
        if (pairs.targets[at] <= known) continue;
        window.reach(points + pairs.sources[at] * columns, positions, sites + pairs.targets[at] * columns);
      }
    }
  });
}

void group_by_target(const Call&, const Pairs& pairs, const Links& links) {
  // A counting sort. Entry m + 1 is first the count of row m, then its start, and at last its end.
  int64_t* const cursors = links.starts + 1;
  std::fill_n(links.starts, links.rows + 1, 0);
  each_pair(pairs, [=](int32_t, int32_t, int32_t target) { ++cursors[target]; });
  for (int64_t row = 0, start = 0; row < links.rows; ++row) start += std::exchange(cursors[row], start);
  each_pair(pairs, [=](int32_t offset, int32_t source, int32_t target) {
    links.links[cursors[target]++] = {source, offset};
  });
}

}  // namespace paddlify::kernels::sparse_conv
