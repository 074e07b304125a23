#include <algorithm>
#include <vector>

#include "suppression/overlaps.hpp"

namespace paddlify::kernels::suppression {
namespace {

constexpr int64_t kMostLanes = 16;

template <class T>
void sort_by_score(const T* scores, int64_t count, int64_t* order) {
  std::vector<std::pair<int64_t, int64_t>> ranking(static_cast<std::size_t>(count));
  for (int64_t number = 0; number < count; ++number) ranking.data()[number] = {sort_key(scores[number]), number};
  std::sort(ranking.begin(), ranking.end());
  for (const auto& entry : ranking) *order++ = entry.second;
}

}  // namespace

void suppress(const Call& call, const Arguments& arguments) {
  with_real(arguments.boxes, [&]<class T>(T) {
    const int64_t count = arguments.scores.count(), room = (count + kMostLanes - 1) / kMostLanes * kMostLanes;
    auto* order = arguments.kept.data<int64_t>();
    sort_by_score(arguments.scores.data<T>(), count, order);
    // A box of NaN covers nothing, so the last vector needs no mask.
    std::vector<T> columns(static_cast<std::size_t>(5 * room), std::numeric_limits<T>::quiet_NaN());
    with_isa(call, [&](auto isa) {
      *arguments.kept_count.data<int64_t>() = keep_uncovered<isa()>(
          arguments.boxes.data<T>(), order, count, rounded_down<T>(arguments.threshold), columns.data(), room);
    });
  });
}

}  // namespace paddlify::kernels::suppression
