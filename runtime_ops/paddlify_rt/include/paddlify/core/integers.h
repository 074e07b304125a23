// Counting, and arithmetic on sizes.
#pragma once

#include "paddlify/core/errors.h"

namespace paddlify {

template <typename Integer>
struct integer_range {
  struct iterator {
    Integer value;
    constexpr Integer operator*() const { return value; }
    constexpr void operator++() { ++value; }
    constexpr bool operator!=(const iterator& last) const { return value < last.value; }
  };
  Integer first, last;
  constexpr iterator begin() const { return {first}; }
  constexpr iterator end() const { return {last}; }
};

template <typename First, typename Integer>
constexpr integer_range<Integer> irange(First first, Integer last) {
  return {static_cast<Integer>(first), last};
}
template <typename Integer>
constexpr integer_range<Integer> irange(Integer last) {
  return {0, last};
}

template <typename Iterator>
int64_t multiply_integers(Iterator first, Iterator last) {
  return std::accumulate(first, last, int64_t{1}, std::multiplies<>());
}
template <typename Container>
int64_t multiply_integers(const Container& numbers) {
  return multiply_integers(numbers.begin(), numbers.end());
}
template <typename Container>
int64_t sum_integers(const Container& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), int64_t{0});
}

template <typename Integer>
C10_HOST_DEVICE constexpr Integer ceil_div(Integer count, Integer step) {
  return (count + step - 1) / step;
}
template <typename Integer>
C10_HOST_DEVICE constexpr Integer round_up(Integer count, Integer step) {
  return ceil_div(count, step) * step;
}
inline int64_t divup(int64_t count, int64_t step) { return ceil_div(count, step); }

inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank, bool wrap_scalar = true) {
  TORCH_CHECK_INDEX(rank > 0 || wrap_scalar, "Dimension specified as ", dim, " but tensor has no dimensions");
  rank = std::max<int64_t>(rank, 1);
  TORCH_CHECK_INDEX(-rank <= dim && dim < rank, "Dimension out of range (expected to be in range of [", -rank, ", ",
                    rank - 1, "], but got ", dim, ")");
  return dim < 0 ? dim + rank : dim;
}

}  // namespace paddlify
