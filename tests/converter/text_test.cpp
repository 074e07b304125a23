#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "output/manifest.h"
#include "system/files.h"
#include "system/threads.h"
#include "text/edits.h"
#include "text/escapes.h"
#include "text/strings.h"
#include "text/unified_diff.h"

namespace paddlify {
namespace {

TEST(Edits, InsertionsAtOneOffsetGoByLayerThenByAge) {
  std::vector<Edit> edits{
      {{0, 1}, "X"}, {{0, 0}, "outer("}, {{0, 0}, "inner("}, {{0, 0}, "import\n", "", Layer::NewStatement}};
  EXPECT_EQ(apply_edits("x.y", edits), "import\nouter(inner(X.y");
}

TEST(Edits, AnOverlapIsAnError) {
  std::vector<Edit> edits{{{0, 2}, "a"}, {{1, 1}, "b"}};
  EXPECT_THROW(apply_edits("xyz", edits), EditConflict);
}

TEST(Edits, RandomEditsApplyInAnyOrderAndMapBack) {
  std::mt19937 random(0);
  const std::string source = "one\ntwo\r\nthree\n\nfour five\nsix";
  for (int round = 0; round < 500; ++round) {
    std::vector<Edit> edits;
    for (auto at = static_cast<Offset>(random() % 5); at + 3 < source.size();
         at += 4 + static_cast<Offset>(random() % 5)) {
      edits.push_back({{at, at + static_cast<Offset>(random() % 4)}, std::string(random() % 3, "x\n"[random() % 2])});
    }
    std::string expected = source;
    std::reverse(edits.begin(), edits.end());
    for (const Edit& edit : edits) {
      expected.replace(edit.range.begin, edit.range.end - edit.range.begin, edit.text);
    }
    std::shuffle(edits.begin(), edits.end(), random);
    const std::string result = apply_edits(source, edits);
    ASSERT_EQ(result, expected);
    const auto mapped = map_edits(source, result, edits);
    for (size_t i = 0; i < edits.size(); ++i) ASSERT_EQ(mapped[i].output.of(result), edits[i].text);
  }
}

TEST(LineIndex, KnowsEveryLineEnding) {
  const LineIndex lines("a\nb\r\nc\rde");
  EXPECT_EQ(lines.line_of(4), 2U);
  EXPECT_EQ(lines.line_of(5), 3U);
  EXPECT_EQ(lines.line_of(8), 4U);
  EXPECT_EQ(lines.start_of(4), 7U);
}

TEST(UnifiedDiff, ShowsAnInsertedLineAlone) {
  const std::string before = "a\nb";
  std::vector<Edit> edits{{{2, 2}, "new\n"}};
  const std::string after = apply_edits(before, edits);
  EXPECT_EQ(unified_diff("f.py", before, after, map_edits(before, after, edits)),
            "--- a/f.py\n+++ b/f.py\n@@ -1,2 +1,3 @@\n a\n+new\n b\n\\ No newline at end of file\n");
}

TEST(Strings, NamesCompareByWholeParts) {
  EXPECT_TRUE(is_within("torch.nn", "torch"));
  EXPECT_FALSE(is_within("torchvision", "torch"));
  EXPECT_FALSE(contains_word("blowtorch torch_utils", "torch"));
  EXPECT_FALSE(is_dotted_name("a..b"));
  EXPECT_EQ(printable("a\n\x1b"), "a\\x0a\\x1b");
}

TEST(Manifest, KeepsAnyFileName) {
  const Manifest manifest{{"a/\xff%41\n\"", {"folder"}}, {"100%", {"file:x", 0755}}};
  EXPECT_EQ(parse_manifest("m", render_manifest(manifest)), manifest);
}

TEST(Manifest, RefusesWhatItCannotTrust) {
  for (const char* json :
       {"", "[]", R"({"version": 2, "entries": {}})", R"({"version": 1, "entries": {"/a": "folder"}})",
        R"({"version": 1, "entries": {"%2E%2E/a": "folder"}})"}) {
    EXPECT_THROW(parse_manifest("m", json), UserError) << json;
  }
}

TEST(ParallelFor, ReportsTheSameFailureWhateverTheTiming) {
  try {
    parallel_for(100, 8, [](size_t index) {
      if (index >= 7) throw UserError(std::to_string(index));
    });
    FAIL();
  } catch (const UserError& error) {
    EXPECT_STREQ(error.what(), "7");
  }
}

}  // namespace
}  // namespace paddlify
