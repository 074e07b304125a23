#include "ordering/paddlify_ordering.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace {

bool is_less(int64_t a, int64_t b) { return a < b; }
bool is_less(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

// Calls `arrange(first, last, less)` on the positions of each row.
template <typename Arrange>
void for_each_row(const void* keys, int32_t is_real, int64_t rows, int64_t columns, int64_t* order, Arrange arrange) {
  const auto run = [&](const auto* table) {
    for (int64_t start = 0; start < rows * columns; start += columns) {
      std::iota(order + start, order + start + columns, int64_t{0});
      arrange(order + start, order + start + columns,
              [row = table + start](int64_t a, int64_t b) { return is_less(row[a], row[b]); });
    }
  };
  if (is_real != 0) {
    run(static_cast<const double*>(keys));
  } else {
    run(static_cast<const int64_t*>(keys));
  }
}

// Hoare's selection with a median of three, which leaves a sentinel at both ends of each partition.
template <typename Less>
void select(int64_t* low, int64_t* high, const int64_t* wanted, Less less) {
  const auto put_in_order = [&](int64_t* first, int64_t* second) {
    if (less(*second, *first)) std::swap(*first, *second);
  };
  while (high - low > 1) {
    std::swap(low[(high - low) / 2], low[1]);
    put_in_order(low + 1, high);
    put_in_order(low, high);
    put_in_order(low + 1, low);
    int64_t* left = low + 2;
    int64_t* right = high - 1;
    for (;; ++left, --right) {
      while (less(*left, *low)) ++left;
      while (less(*low, *right)) --right;
      if (right < left) break;
      std::swap(*left, *right);
    }
    std::swap(*low, *right);
    if (right <= wanted) low = left;
    if (right >= wanted) high = right - 1;
  }
  if (high - low == 1) put_in_order(low, high);
}

}  // namespace

void paddlify_sort_rows(const void* keys, int32_t is_real, int64_t rows, int64_t columns, int64_t* order,
                        int32_t descending) {
  // torch's Linux builds leave ties wherever libstdc++'s std::sort does.
  for_each_row(keys, is_real, rows, columns, order, [descending](int64_t* first, int64_t* last, auto less) {
    std::sort(first, last, [&](int64_t a, int64_t b) { return descending != 0 ? less(b, a) : less(a, b); });
  });
}

void paddlify_select_rows(const void* keys, int32_t is_real, int64_t rows, int64_t columns, int64_t* order, int64_t k) {
  for_each_row(keys, is_real, rows, columns, order,
               [k](int64_t* first, int64_t* last, auto less) { select(first, last - 1, first + k, less); });
}
