#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "ordering/paddlify_ordering.h"

namespace {

TEST(Ordering, SortsEachRowWithNanAsTheLargest) {
  const std::vector<double> keys{2, NAN, 1, 5, 4, 6};
  std::vector<int64_t> order(keys.size());
  paddlify_sort_rows(keys.data(), 1, 2, 3, order.data(), 0);
  EXPECT_EQ(order, (std::vector<int64_t>{2, 0, 1, 1, 0, 2}));
  paddlify_sort_rows(keys.data(), 1, 2, 3, order.data(), 1);
  EXPECT_EQ(order, (std::vector<int64_t>{1, 0, 2, 2, 0, 1}));
}

TEST(Ordering, SelectsWhatSortingWould) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases must repeat
  for (size_t columns = 1; columns < 60; ++columns) {
    std::vector<int64_t> keys(columns);
    std::vector<int64_t> order(columns);
    std::generate(keys.begin(), keys.end(), [&] { return static_cast<int64_t>(random() % 7); });
    std::vector<int64_t> sorted = keys;
    std::sort(sorted.begin(), sorted.end());
    for (size_t k = 0; k < columns; ++k) {
      paddlify_select_rows(keys.data(), 0, 1, static_cast<int64_t>(columns), order.data(), static_cast<int64_t>(k));
      EXPECT_EQ(keys[static_cast<size_t>(order[k])], sorted[k]);
    }
  }
}

}  // namespace
