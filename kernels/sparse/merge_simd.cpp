#include "common/simd.hpp"
#include "sparse/positions.hpp"

namespace paddlify::kernels::sparse {
namespace {

constexpr int64_t kWindow = 512;

int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// A window of keys that moves along a list, so that they never leave the cache.
class KeyStream {
 public:
  KeyStream(const Coordinates& coordinates, Span span) : coordinates_(coordinates), rest_(span) {}

  // Moves on if the window is used up. Returns whether the new keys rise.
  bool refill() {
    if (next < end || rest_.begin == rest_.end) return true;
    const int64_t count = least(kWindow, rest_.end - rest_.begin), lead = rest_.begin > 0 ? 1 : 0;
    write_keys<kIsa>(coordinates_, {rest_.begin - lead, rest_.begin + count}, keys);
    rest_.begin += count;
    next = lead;
    end = lead + count;
    Key falls = 0;
    for (int64_t at = 1; at < end; ++at) falls |= Key{keys[at] <= keys[at - 1]};
    return falls == 0;
  }

  Key keys[kWindow + 2]{};  // With the key before the window, and room to read one past it.
  int64_t next = 0, end = 0;

 private:
  const Coordinates& coordinates_;
  Span rest_;
};

// Replaces the lesser key, or both if they are equal. The next ones are loaded before it is known which is wanted.
PADDLIFY_INLINE void advance(Key& x, Key& y, Key next_x, Key next_y) {
#ifdef __x86_64__
  // Compilers turn these choices into branches.
  asm("cmp %1, %0; cmovbe %2, %0; cmovae %3, %1" : "+&r"(x), "+&r"(y) : "r"(next_x), "r"(next_y) : "cc");
#else
  const Key old_x = x;
  x = x <= y ? next_x : x;
  y = y <= old_x ? next_y : y;
#endif
}

}  // namespace

template <Isa>
void write_keys(const Coordinates& coordinates, Span span, Key* __restrict keys) {
  const int64_t count = span.end - span.begin;
  if (coordinates.axes == 0) {
    for (int64_t at = 0; at < count; ++at) keys[at] = 0;
  }
  for (int64_t axis = coordinates.axes - 1; axis >= 0; --axis) {
    const int64_t* row = coordinates.data + axis * coordinates.count + span.begin;
    const Key stride = coordinates.strides[axis];
    if (axis == coordinates.axes - 1) {
      for (int64_t at = 0; at < count; ++at) keys[at] = static_cast<Key>(row[at]);
    } else {
      for (int64_t at = 0; at < count; ++at) keys[at] += static_cast<Key>(row[at]) * stride;
    }
  }
}

template <Isa>
int64_t merge_spans(const Coordinates& left, Span left_span, const Coordinates& right, Span right_span,
                    bool check_order, std::uint8_t* steps) {
  KeyStream a(left, left_span), b(right, right_span);
  int64_t shared = 0;
  for (int64_t step = left_span.begin + right_span.begin; step < left_span.end + right_span.end;) {
    const bool left_rises = a.refill(), right_rises = b.refill();
    if (check_order && !(left_rises && right_rises)) return -1;
    int64_t i = a.next, j = b.next;
    const int64_t left_end = a.end, right_end = b.end, offset = step - i - j;
    if (i == left_end || j == right_end) {
      std::memset(steps + step, i == left_end ? PADDLIFY_STEP_RIGHT : PADDLIFY_STEP_LEFT,
                  static_cast<std::size_t>(left_end - i + right_end - j));
      i = left_end;
      j = right_end;
    }
    // No branch depends on a key. Unless a step takes both, the next one overwrites the zero that follows it.
    int64_t turns = 0;
    for (Key x = a.keys[i], y = b.keys[j]; i < left_end && j < right_end; ++turns) {
      const int64_t from_left = x <= y, from_right = y <= x;
      advance(x, y, a.keys[i + 1], b.keys[j + 1]);
      steps[offset + i + j] = static_cast<std::uint8_t>(from_left + 2 * from_right);
      steps[offset + i + j + 1] = PADDLIFY_STEP_NEITHER;
      i += from_left;
      j += from_right;
    }
    if (turns > 0) shared += offset + i + j - step - turns;
    a.next = i;
    b.next = j;
    step = offset + i + j;
  }
  return shared;
}

template void write_keys<kIsa>(const Coordinates&, Span, Key*);
template int64_t merge_spans<kIsa>(const Coordinates&, Span, const Coordinates&, Span, bool, std::uint8_t*);

}  // namespace paddlify::kernels::sparse
