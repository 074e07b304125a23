// Byte-range edits, and the map from offsets to lines.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace paddlify {

using Offset = uint32_t;

struct ByteRange {
  Offset begin = 0;
  Offset end = 0;

  bool contains(Offset offset) const { return begin <= offset && offset < end; }
  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
  bool overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }
  ByteRange moved(Offset by) const { return {begin + by, end + by}; }
};

// Where `part`, a view into `text`, lies in it.
inline ByteRange range_in(std::string_view text, std::string_view part) {
  const auto begin = static_cast<Offset>(part.data() - text.data());
  return {begin, begin + static_cast<Offset>(part.size())};
}

// Orders insertions that share an offset. Within one layer they stay in the order in which they were made.
enum class Layer : uint8_t { NewStatement, CommentLine, Code, TrailingComment };

struct Edit {
  ByteRange range;
  std::string text;
  std::string rule;  // What asked for the edit; shown in the source map.
  Layer layer = Layer::Code;
};

struct EditConflict : std::logic_error {
  explicit EditConflict(Offset at) : std::logic_error("two edits overlap"), offset(at) {}
  Offset offset;
};

// Into source order.
void sort_edits(std::vector<Edit>& edits);
bool overlaps(const std::vector<Edit>& edits, ByteRange range);
// Sorts `edits` and applies them. Throws EditConflict rather than drop one.
std::string apply_edits(std::string_view source, std::vector<Edit>& edits);

// Lines count from 1.
class LineIndex {
 public:
  explicit LineIndex(std::string_view text);

  uint32_t line_of(Offset offset) const;
  // The line after the last one starts at the end of the text.
  Offset start_of(uint32_t line) const { return line <= starts_.size() ? starts_[line - 1] : size_; }

 private:
  std::vector<Offset> starts_;
  Offset size_;
};

// One edit as the source map records it.
struct MappedEdit {
  ByteRange input, output;
  uint32_t input_line = 0, output_line = 0;
  int32_t added_lines = 0;
  std::string rule;
};

// `edits` must have been applied to `source`, giving `result`.
std::vector<MappedEdit> map_edits(std::string_view source, std::string_view result, const std::vector<Edit>& edits);

}  // namespace paddlify
