#include "text/edits.h"

#include <algorithm>
#include <tuple>

namespace paddlify {

void sort_edits(std::vector<Edit>& edits) {
  std::stable_sort(edits.begin(), edits.end(), [](const Edit& a, const Edit& b) {
    return std::tie(a.range.begin, a.range.end, a.layer) < std::tie(b.range.begin, b.range.end, b.layer);
  });
}

bool overlaps(const std::vector<Edit>& edits, ByteRange range) {
  return std::any_of(edits.begin(), edits.end(), [&](const Edit& edit) { return edit.range.overlaps(range); });
}

std::string apply_edits(std::string_view source, std::vector<Edit>& edits) {
  sort_edits(edits);
  std::string result;
  result.reserve(source.size() + 16 * edits.size());
  Offset copied = 0;
  for (const Edit& edit : edits) {
    if (edit.range.begin < copied) throw EditConflict(edit.range.begin);
    result += ByteRange{copied, edit.range.begin}.of(source);
    result += edit.text;
    copied = edit.range.end;
  }
  result += source.substr(copied);
  return result;
}

LineIndex::LineIndex(std::string_view text) : starts_{0}, size_(static_cast<Offset>(text.size())) {
  for (Offset at = 0; at < size_; ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && text.substr(at + 1, 1) != "\n")) starts_.push_back(at + 1);
  }
}

uint32_t LineIndex::line_of(Offset offset) const {
  return static_cast<uint32_t>(std::upper_bound(starts_.begin(), starts_.end(), offset) - starts_.begin());
}

std::vector<MappedEdit> map_edits(std::string_view source, std::string_view result, const std::vector<Edit>& edits) {
  const LineIndex before(source);
  const LineIndex after(result);
  const auto line_breaks = [](const LineIndex& lines, ByteRange range) {
    return static_cast<int32_t>(lines.line_of(range.end) - lines.line_of(range.begin));
  };
  std::vector<MappedEdit> mapped;
  Offset input_end = 0;
  Offset output_end = 0;
  for (const Edit& edit : edits) {
    const Offset begin = output_end + (edit.range.begin - input_end);
    const ByteRange output{begin, begin + static_cast<Offset>(edit.text.size())};
    mapped.push_back({edit.range, output, before.line_of(edit.range.begin), after.line_of(begin),
                      line_breaks(after, output) - line_breaks(before, edit.range), edit.rule});
    input_end = edit.range.end;
    output_end = output.end;
  }
  return mapped;
}

}  // namespace paddlify
