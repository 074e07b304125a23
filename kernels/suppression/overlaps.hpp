// The order in which boxes are visited, and when one covers another.
#pragma once

#include <cstring>
#include <limits>

#include "common/elements.hpp"
#include "common/processor.hpp"

namespace paddlify::kernels::suppression {

struct Arguments {
  Tensor boxes, scores;
  double threshold;
  Tensor kept, kept_count;
};

// One box, or a vector of them.
template <class Values>
struct Box {
  Values left, top, right, bottom, area;
};

template <class T>
PADDLIFY_PORTABLE Box<Wide<T>> box_at(const T* boxes, int64_t number) {
  const T* corners = boxes + 4 * number;
  const Wide<T> left = widen(corners[0]), top = widen(corners[1]), right = widen(corners[2]),
                bottom = widen(corners[3]);
  return {left, top, right, bottom, (right - left) * (bottom - top)};
}

template <class Values>
PADDLIFY_PORTABLE Values shared_length(Values start, Values end, Values other_start, Values other_end) {
  const Values length = (other_end < end ? other_end : end) - (start < other_start ? other_start : start);
  return length > 0 ? length : Values{};
}

// Intersection over union.
template <class Values>
PADDLIFY_PORTABLE Values overlap(const Box<Values>& a, const Box<Values>& b) {
  const Values shared =
      shared_length(a.left, a.right, b.left, b.right) * shared_length(a.top, a.bottom, b.top, b.bottom);
  return shared / (a.area + b.area - shared);
}

// An overlap exceeds this exactly when it exceeds the double.
template <class Real>
Real rounded_down(double threshold) {
  const auto nearest = static_cast<Real>(threshold);
  return nearest > threshold ? std::nextafter(nearest, -std::numeric_limits<Real>::infinity()) : nearest;
}

// Rises as the score falls.
PADDLIFY_PORTABLE int64_t sort_key(double score) {
  if (score != score) return INT64_MIN;
  const double size = score < 0 ? -score : score;
  int64_t bits = 0;
  if (size != 0) memcpy(&bits, &size, sizeof bits);
  return score < 0 ? bits : -bits;
}

// Each library defines this.
void suppress(const Call& call, const Arguments& arguments);

// Moves the numbers of the kept boxes to the front of `order`, and counts them. `columns` has room for five times
// `room` values, and `room` is `count` rounded up to whole vectors.
template <Isa, class T>
int64_t keep_uncovered(const T* boxes, int64_t* order, int64_t count, T threshold, T* columns, int64_t room);

}  // namespace paddlify::kernels::suppression
