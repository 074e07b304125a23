#include <algorithm>
#include <vector>

#include "sparse/values.hpp"

namespace paddlify::kernels::sparse {
namespace {

void require_places(const Tensor& places, int64_t count) {
  const int64_t* first = places.data<int64_t>();
  require(std::all_of(first, first + places.count(), [count](int64_t place) { return valid_place(place, count); }),
          "places", kBadPlaces);
}

}  // namespace

void combine(const Call& call, const Combination& work) {
  // Refuses other dtypes even when there are no entries.
  with_real(work.result, [](auto) {});
  with_isa(call, [&](auto isa) {
    const int64_t blocks = (work.steps.count() + kStepsInBlock - 1) / kStepsInBlock;
    std::vector<Counts> before(1);
    for (int64_t block = 0; block < blocks; ++block) {
      const Counts sum = before.back(), own = count_block<isa()>(work, block);
      before.push_back({sum.left + own.left, sum.right + own.right, sum.result + own.result});
    }
    work.require_counts(before.back());
    parallel_for(call, blocks, grain_for(kStepsInBlock * (4 + work.width / 2)),
                 [&](int64_t begin, int64_t end) { combine_blocks<isa()>(work, before.data(), begin, end); });
  });
}

void take(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result) {
  require_places(places, values.size(0));
  with_real(values, [&]<class T>(T) {
    parallel_for(call, places.count(), grain_for(2 + width), [&](int64_t begin, int64_t end) {
      // A place of -1 leads to zeros through a table, since a branch would be unpredictable.
      const std::vector<T> zeros(static_cast<std::size_t>(width));
      const T* bases[2] = {values.data<T>(), zeros.data() + width};
      const int64_t* place = places.data<int64_t>();
      T* to = result.data<T>();
      for (int64_t entry = begin; entry < end; ++entry) {
        const T* from = bases[place[entry] < 0] + place[entry] * width;
        if (width == 1) {
          to[entry] = *from;
        } else {
          std::copy_n(from, width, to + entry * width);
        }
      }
    });
  });
}

void add_into(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result) {
  const int64_t count = result.size(0), entries = places.count();
  require_places(places, count);
  with_real(values, [&]<class T>(T) {
    const T* from = values.data<T>();
    const int64_t* place = places.data<int64_t>();
    T* sums = result.data<T>();
    if (width == 1) {
      parallel_for(call, count, grain_for(0),
                   [&](int64_t begin, int64_t end) { std::fill(sums + begin, sums + end, T{}); });
      T discarded{};
      T* bases[2] = {sums, &discarded + 1};
      for (int64_t entry = 0; entry < entries; ++entry) bases[place[entry] < 0][place[entry]] += from[entry];
      return;
    }
    // Each thread owns some sums and reads every place, which pays once entries are wide.
    parallel_for(call, count, std::max(grain_for(width), count * 8 / (width + 1)), [&](int64_t begin, int64_t end) {
      std::fill(sums + begin * width, sums + end * width, T{});
      for (int64_t entry = 0; entry < entries; ++entry) {
        if (place[entry] < begin || place[entry] >= end) continue;
        T* __restrict sum = sums + place[entry] * width;
        for (int64_t at = 0; at < width; ++at) sum[at] += from[entry * width + at];
      }
    });
  });
}

}  // namespace paddlify::kernels::sparse
