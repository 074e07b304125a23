// Sorted boxes are settled 64 at a time: one thread decides a block, then every later box checks the ones it kept.
#include "common/launch.cuh"
#include "suppression/overlaps.hpp"

namespace paddlify::kernels::suppression {
namespace {

constexpr int64_t kBlock = 64;

template <class Real>
struct Candidate {
  Box<Real> box;
  std::uint64_t rivals;  // A bit for each earlier box of its block that covers it, if that one is kept.
  bool covered;
};

template <class T>
void sort_by_score(const Call& call, const T* scores, int64_t count, int64_t* order) {
  const device::Scratch<int64_t> scratch(call, 3 * count);
  int64_t *keys = scratch.data(), *numbers = keys + count;
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t number) {
    keys[number] = sort_key(widen(scores[number]));
    numbers[number] = number;
  });
  device::sort_pairs(call, keys, numbers + count, numbers, order, count);
}

template <class T>
void suppress_as(const Call& call, const Arguments& arguments) {
  const int64_t count = arguments.scores.count();
  const T* boxes = arguments.boxes.data<T>();
  int64_t *order = arguments.kept.data<int64_t>(), *kept_count = arguments.kept_count.data<int64_t>();
  device::fill_with_zeros(call, kept_count, sizeof(int64_t));
  if (count == 0) return;
  sort_by_score(call, arguments.scores.data<T>(), count, order);

  const auto threshold = rounded_down<Wide<T>>(arguments.threshold);
  const device::Scratch<Candidate<Wide<T>>> scratch(call, count);
  auto* candidates = scratch.data();
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t rank) {
    const auto box = box_at(boxes, order[rank]);
    std::uint64_t rivals = 0;
    for (int64_t earlier = rank / kBlock * kBlock; earlier < rank; ++earlier) {
      if (overlap(box_at(boxes, order[earlier]), box) > threshold) rivals |= std::uint64_t{1} << earlier % kBlock;
    }
    candidates[rank] = {box, rivals, false};
  });
  for (int64_t begin = 0; begin < count; begin += kBlock) {
    const int64_t end = begin + kBlock < count ? begin + kBlock : count;
    device::for_each(call, 1, [=] PADDLIFY_DEVICE(int64_t) {
      std::uint64_t kept = 0;
      int64_t total = *kept_count;
      for (int64_t rank = begin; rank < end; ++rank) {
        if ((candidates[rank].rivals & kept) != 0) candidates[rank].covered = true;
        if (candidates[rank].covered) continue;
        kept |= std::uint64_t{1} << (rank - begin);
        order[total++] = order[rank];
      }
      *kept_count = total;
    });
    device::for_each(call, count - end, [=] PADDLIFY_DEVICE(int64_t later) {
      auto& own = candidates[end + later];
      for (int64_t rank = begin; rank < end && !own.covered; ++rank) {
        own.covered = !candidates[rank].covered && overlap(candidates[rank].box, own.box) > threshold;
      }
    });
  }
}

}  // namespace

void suppress(const Call& call, const Arguments& arguments) {
  with_real_or_half(arguments.boxes, [&]<class T>(T) { suppress_as<T>(call, arguments); });
}

}  // namespace paddlify::kernels::suppression
