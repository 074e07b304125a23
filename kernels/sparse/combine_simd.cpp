#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "common/simd.hpp"
#include "sparse/values.hpp"

namespace paddlify::kernels::sparse {
namespace {

std::span<const std::uint8_t> steps_of(const Combination& work, int64_t block) {
  const int64_t first = block * kStepsInBlock, rest = work.steps.count() - first;
  return {work.steps.data<std::uint8_t>() + first,
          static_cast<std::size_t>(rest < kStepsInBlock ? rest : kStepsInBlock)};
}

// For each entry of a block's result, the entries that it is made of, counted from the block's first. -1 is absent.
struct Picks {
  std::int16_t sides[2][kStepsInBlock];
  int64_t count = 0;

  Picks(Operation operation, std::span<const std::uint8_t> steps) {
    // A step that is not kept is overwritten by the next, which spares a branch.
    int left = 0, right = 0;
    int64_t kept = 0;
    const int keeps = is_kept(operation, 1) << 1 | is_kept(operation, 2) << 2 | is_kept(operation, 3) << 3;
    for (const int step : steps) {
      sides[0][kept] = static_cast<std::int16_t>(left | (takes_left(step) - 1));
      sides[1][kept] = static_cast<std::int16_t>(right | (takes_right(step) - 1));
      left += takes_left(step);
      right += takes_right(step);
      kept += keeps >> (step & 3) & 1;
    }
    count = kept;
  }
};

// The entries of a list, with a stand-in at -1. A table chooses between them, since a branch would be unpredictable.
template <class T>
struct Entries {
  T* bases[2];

  Entries(const Tensor& list, int64_t first, T* stand_in, int64_t width)
      : bases{list ? list.data<T>() + first * width : nullptr, stand_in + width} {}
  T* at(int64_t pick, int64_t width) const { return bases[pick < 0] + pick * width; }
};

void copy_coordinates(const Combination& work, const Picks& picks, const Counts& first) {
  for (int64_t axis = 0; axis < work.coordinates.size(0); ++axis) {
    const auto row = [axis](const Tensor& list, int64_t entry) {
      return list.data<int64_t>() + axis * list.size(1) + entry;
    };
    const int64_t* from[2] = {row(work.left_coordinates, first.left), row(work.right_coordinates, first.right)};
    int64_t* __restrict to = row(work.coordinates, first.result);
    for (int64_t entry = 0; entry < picks.count; ++entry) {
      const bool side = picks.sides[0][entry] < 0;
      to[entry] = from[side][picks.sides[side][entry]];
    }
  }
}

template <class T, Operation Op, bool Single>
class Block {
 public:
  // `spare` holds two entries: zeros for an absent operand, and room for its gradient.
  Block(const Combination& work, const Picks& picks, const Counts& first, T* spare)
      : picks_(picks),
        width_(work.width),
        alpha_(static_cast<T>(work.alpha)),
        left_(work.left, first.left, spare, width_),
        right_(work.right, first.right, spare, width_),
        result_(work.result.data<T>() + first.result * width_),
        discard_(spare + width_) {}

  void forward() const {
    const int64_t width = Single ? 1 : width_;
    // An infinite alpha must not meet an absent entry.
    const T alphas[2] = {alpha_, 0};
    for (int64_t entry = 0; entry < picks_.count; ++entry) {
      const T *left = left_.at(picks_.sides[0][entry], width), *right = right_.at(picks_.sides[1][entry], width);
      const T alpha = alphas[picks_.sides[1][entry] < 0];
      T* __restrict to = result_ + entry * width;
      for (int64_t at = 0; at < width; ++at) to[at] = combined(Op, left[at], right[at], alpha);
    }
  }

  template <bool OfRight>
  void backward(const Tensor& gradient, int64_t begin, int64_t end) const {
    if (!gradient || begin == end) return;
    const int64_t width = Single ? 1 : width_;
    const Entries<T> gradients(gradient, begin, discard_, width);
    if (Op == PADDLIFY_SPARSE_MULTIPLY) {
      std::memset(gradients.at(0, width), 0, static_cast<std::size_t>((end - begin) * width) * sizeof(T));
    }
    const T alpha = alpha_;
    for (int64_t entry = 0; entry < picks_.count; ++entry) {
      const T *arrived = result_ + entry * width, *left = arrived, *right = arrived;
      if (Op != PADDLIFY_SPARSE_ADD) {
        left = left_.at(picks_.sides[0][entry], width);
        right = right_.at(picks_.sides[1][entry], width);
      }
      T* __restrict to = gradients.at(picks_.sides[OfRight][entry], width);
      for (int64_t at = 0; at < width; ++at) to[at] = gradient_of(OfRight, Op, arrived[at], left[at], right[at], alpha);
    }
  }

 private:
  const Picks& picks_;
  int64_t width_;
  T alpha_;
  Entries<T> left_, right_;
  T *result_, *discard_;
};

#ifdef __AVX512F__
// Spreads the next entries of two lists over one lane for each step, and packs the lanes that are kept.
template <class T, Operation Op, class Join>
void join_lanes(std::span<const std::uint8_t> steps, const T* left, const T* right, T* result, const Join& join) {
  using Lanes = simd::Vector<T>;
  const auto next = [](const T*& from, unsigned mask) {
    const T* start = std::exchange(from, from + std::popcount(mask));
    return reinterpret_cast<Lanes>(sizeof(T) == 4 ? _mm512_maskz_expandloadu_epi32(static_cast<__mmask16>(mask), start)
                                                  : _mm512_maskz_expandloadu_epi64(static_cast<__mmask8>(mask), start));
  };
  for (std::size_t at = 0; at < steps.size(); at += simd::kLanes<T>) {
    const auto present = static_cast<__mmask16>((1U << std::min<std::size_t>(simd::kLanes<T>, steps.size() - at)) - 1);
    const __m128i bytes = _mm_maskz_loadu_epi8(present, steps.data() + at);
    const unsigned from_left = _mm_test_epi8_mask(bytes, _mm_set1_epi8(PADDLIFY_STEP_LEFT));
    const unsigned from_right = _mm_test_epi8_mask(bytes, _mm_set1_epi8(PADDLIFY_STEP_RIGHT));
    const unsigned kept = Op == PADDLIFY_SPARSE_MULTIPLY ? from_left & from_right : from_left | from_right;
    const auto joined = reinterpret_cast<__m512i>(join(next(left, from_left), next(right, from_right)));
    const __m512i packed = sizeof(T) == 4 ? _mm512_maskz_compress_epi32(static_cast<__mmask16>(kept), joined)
                                          : _mm512_maskz_compress_epi64(static_cast<__mmask8>(kept), joined);
    simd::store_some(result, reinterpret_cast<Lanes>(packed), std::popcount(kept));
    result += std::popcount(kept);
  }
}

// The forward pass for entries of one value. Absent ones read as zero, so `alpha` must be finite.
template <class T, Operation Op>
void join_block(const Combination& work, std::span<const std::uint8_t> steps, const Counts& first) {
  for (int64_t axis = 0; axis < work.coordinates.size(0); ++axis) {
    const auto row = [axis](const Tensor& list) { return list.data<int64_t>() + axis * list.size(1); };
    // Where both lists have an entry, they have the same coordinates.
    join_lanes<int64_t, Op>(steps, row(work.left_coordinates) + first.left, row(work.right_coordinates) + first.right,
                            row(work.coordinates) + first.result, [](auto left, auto right) { return left | right; });
  }
  const auto alpha = simd::splat(static_cast<T>(work.alpha));
  join_lanes<T, Op>(steps, work.left.data<T>() + first.left, work.right.data<T>() + first.right,
                    work.result.data<T>() + first.result,
                    [alpha](auto left, auto right) { return combined(Op, left, right, alpha); });
}
#endif

template <class T, Operation Op, bool Single>
void run_blocks(const Combination& work, const Counts* before, int64_t begin, int64_t end) {
#ifdef __AVX512F__
  if (Single && work.coordinates && std::isfinite(static_cast<T>(work.alpha))) {
    for (int64_t index = begin; index < end; ++index) join_block<T, Op>(work, steps_of(work, index), before[index]);
    return;
  }
#endif
  const auto spare = std::make_unique<T[]>(2 * static_cast<std::size_t>(work.width));
  for (int64_t index = begin; index < end; ++index) {
    const Picks picks(Op, steps_of(work, index));
    const Counts &first = before[index], &last = before[index + 1];
    const Block<T, Op, Single> block(work, picks, first, spare.get());
    if (work.coordinates) {
      copy_coordinates(work, picks, first);
      block.forward();
    } else if (work.width > 0) {
      block.template backward<false>(work.left_gradient, first.left, last.left);
      block.template backward<true>(work.right_gradient, first.right, last.right);
    }
  }
}

template <class T, Operation Op>
constexpr auto runner(bool single) {
  return single ? run_blocks<T, Op, true> : run_blocks<T, Op, false>;
}

}  // namespace

template <Isa>
Counts count_block(const Combination& work, int64_t block) {
  std::uint16_t left = 0, right = 0, both = 0;
  for (const std::uint8_t step : steps_of(work, block)) {
    left = static_cast<std::uint16_t>(left + takes_left(step));
    right = static_cast<std::uint16_t>(right + takes_right(step));
    both = static_cast<std::uint16_t>(both + is_kept(PADDLIFY_SPARSE_MULTIPLY, step));
  }
  return {left, right, work.operation == PADDLIFY_SPARSE_MULTIPLY ? both : left + right - both};
}

template <Isa>
void combine_blocks(const Combination& work, const Counts* before, int64_t begin, int64_t end) {
  with_real(work.result, [&]<class T>(T) {
    const bool single = work.width == 1;
    const auto run = work.operation == PADDLIFY_SPARSE_ADD        ? runner<T, PADDLIFY_SPARSE_ADD>(single)
                     : work.operation == PADDLIFY_SPARSE_MULTIPLY ? runner<T, PADDLIFY_SPARSE_MULTIPLY>(single)
                                                                  : runner<T, PADDLIFY_SPARSE_DIVIDE>(single);
    run(work, before, begin, end);
  });
}

template Counts count_block<kIsa>(const Combination&, int64_t);
template void combine_blocks<kIsa>(const Combination&, const Counts*, int64_t, int64_t);

}  // namespace paddlify::kernels::sparse
