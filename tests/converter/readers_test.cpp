#include "../fuzz/readers.h"

#include <gtest/gtest.h>

#include <random>

#include "system/files.h"
#include "text/strings.h"

namespace paddlify {
namespace {

class Reader : public testing::TestWithParam<const char*> {};

// The fixtures are the fuzzer's seeds, and the inputs with which it has found faults.
TEST_P(Reader, KeepsItsPropertiesOnDamagedInput) {
  const std::string folder = concat({FUZZ_FIXTURES, "/", GetParam()});
  std::mt19937 random(0);
  int accepted = 0;
  for (const std::string& name : list_folder(folder)) {
    const std::string seed = read_file(concat({folder, "/", name}));
    ASSERT_NO_THROW(exercise_reader(GetParam(), seed)) << name;
    for (int round = 0; round < 600 && name.starts_with("seed"); ++round) {
      std::string input = seed;
      const std::string piece = seed.substr(random() % seed.size(), random() % 6);
      const size_t at = random() % seed.size();
      input.replace(at, random() % 6, piece);
      ASSERT_NO_THROW(accepted += exercise_reader(GetParam(), input) ? 1 : 0) << input;
    }
  }
  EXPECT_GT(accepted, 20);
}

INSTANTIATE_TEST_SUITE_P(Each, Reader, testing::Values("python", "notebook", "rules", "formats"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace paddlify
