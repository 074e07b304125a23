#include "common/simd.hpp"
#include "suppression/overlaps.hpp"

namespace paddlify::kernels::suppression {

template <Isa, class T>
int64_t keep_uncovered(const T* boxes, int64_t* order, int64_t count, T threshold, T* columns, int64_t room) {
  using simd::load, simd::splat;
  using Boxes = Box<simd::Vector<T>>;
  const Box<T*> kept{columns, columns + room, columns + 2 * room, columns + 3 * room, columns + 4 * room};
  int64_t kept_count = 0;
  for (int64_t rank = 0; rank < count; ++rank) {
    const Box<T> box = box_at(boxes, order[rank]);
    const Boxes candidate{splat(box.left), splat(box.top), splat(box.right), splat(box.bottom), splat(box.area)};
    bool covered = false;
    for (int64_t at = 0; at < kept_count && !covered; at += simd::kLanes<T>) {
      const Boxes earlier{load(kept.left + at), load(kept.top + at), load(kept.right + at), load(kept.bottom + at),
                          load(kept.area + at)};
      covered = simd::any(overlap(earlier, candidate) > threshold);
    }
    if (covered) continue;
    kept.left[kept_count] = box.left;
    kept.top[kept_count] = box.top;
    kept.right[kept_count] = box.right;
    kept.bottom[kept_count] = box.bottom;
    kept.area[kept_count] = box.area;
    order[kept_count++] = order[rank];
  }
  return kept_count;
}

template int64_t keep_uncovered<kIsa>(const float*, int64_t*, int64_t, float, float*, int64_t);
template int64_t keep_uncovered<kIsa>(const double*, int64_t*, int64_t, double, double*, int64_t);

}  // namespace paddlify::kernels::suppression
