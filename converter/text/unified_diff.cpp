#include "text/unified_diff.h"

#include <algorithm>

#include "text/escapes.h"
#include "text/strings.h"

namespace paddlify {
namespace {

constexpr size_t kContext = 3;

// Lines as patch(1) sees them: only "\n" ends one.
struct Lines {
  explicit Lines(std::string_view whole) : start(whole.data()) {
    while (!whole.empty()) {
      text.push_back(whole.substr(0, std::min(whole.find('\n'), whole.size() - 1) + 1));
      whole.remove_prefix(text.back().size());
    }
  }

  // The number of lines that end at or before `offset`.
  size_t complete_before(Offset offset) const {
    const auto ended = [&](std::string_view line) {
      return line.back() == '\n' && line.data() + line.size() <= start + offset;
    };
    return static_cast<size_t>(std::partition_point(text.begin(), text.end(), ended) - text.begin());
  }

  void print(char mark, size_t begin, size_t end, std::string& out) const {
    for (size_t line = begin; line < end; ++line) {
      out += mark;
      out += text[line];
      if (text[line].back() != '\n') out += "\n\\ No newline at end of file\n";
    }
  }

  const char* start;
  std::vector<std::string_view> text;
};

// Half-open ranges of line indices.
struct Change {
  size_t old_begin, old_end, new_begin, new_end;
};

std::vector<Change> changed_lines(const Lines& before, const Lines& after, const std::vector<MappedEdit>& edits) {
  std::vector<Change> changes;
  for (const MappedEdit& edit : edits) {
    const Change change{before.complete_before(edit.input.begin),
                        std::min(before.complete_before(edit.input.end) + 1, before.text.size()),
                        after.complete_before(edit.output.begin),
                        std::min(after.complete_before(edit.output.end) + 1, after.text.size())};
    if (!changes.empty() && change.old_begin <= changes.back().old_end) {
      changes.back().old_end = change.old_end;
      changes.back().new_end = change.new_end;
    } else {
      changes.push_back(change);
    }
  }
  // A whole inserted line leaves the line after it as it was.
  for (Change& change : changes) {
    while (change.old_begin < change.old_end && change.new_begin < change.new_end &&
           before.text[change.old_end - 1] == after.text[change.new_end - 1]) {
      --change.old_end;
      --change.new_end;
    }
  }
  return changes;
}

std::string hunk_range(size_t begin, size_t end) {
  return concat({std::to_string(begin == end ? begin : begin + 1), ",", std::to_string(end - begin)});
}

}  // namespace

std::string unified_diff(std::string_view path, std::string_view before, std::string_view after,
                         const std::vector<MappedEdit>& edits) {
  const Lines old_lines(before);
  const Lines new_lines(after);
  const std::vector<Change> changes = changed_lines(old_lines, new_lines, edits);
  // patch(1) reads a name with spaces up to a tab.
  const std::string name = printable(path) + (contains(path, " ") ? "\t" : "");
  std::string out = concat({"--- a/", name, "\n+++ b/", name, "\n"});
  for (size_t first = 0; first < changes.size();) {
    size_t last = first;
    while (last + 1 < changes.size() && changes[last + 1].old_begin - changes[last].old_end <= 2 * kContext) ++last;
    const size_t lead = std::min(kContext, changes[first].old_begin);
    const size_t trail = std::min(kContext, old_lines.text.size() - changes[last].old_end);
    size_t printed = changes[first].old_begin - lead;
    out += concat({"@@ -", hunk_range(printed, changes[last].old_end + trail), " +",
                   hunk_range(changes[first].new_begin - lead, changes[last].new_end + trail), " @@\n"});
    for (; first <= last; ++first) {
      const Change& change = changes[first];
      old_lines.print(' ', printed, change.old_begin, out);
      old_lines.print('-', change.old_begin, change.old_end, out);
      new_lines.print('+', change.new_begin, change.new_end, out);
      printed = change.old_end;
    }
    old_lines.print(' ', printed, printed + trail, out);
  }
  return out;
}

}  // namespace paddlify
