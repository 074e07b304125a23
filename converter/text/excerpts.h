// The piece of a line that a diagnostic points at.
#pragma once

#include <string>
#include <string_view>

#include "text/edits.h"

namespace paddlify {

// UTF-8, and cut to a readable length.
struct Excerpt {
  std::string before, marked, after;

  std::string whole() const { return before + marked + after; }
};

// Lines and columns count from 1, and columns count characters.
struct Place {
  uint32_t line = 0;  // 0 stands for the whole file.
  uint32_t column = 0;
  uint32_t end_column = 0;
  Excerpt excerpt;
};

// Finds places in one text, which must outlive it.
class Locator {
 public:
  explicit Locator(std::string_view text);

  // Marks what lies on the first line of `range`, or the word there if it is empty.
  Place place_of(ByteRange range) const;
  // Bytes of this text, as UTF-8.
  std::string shown(std::string_view bytes) const;

 private:
  std::string_view text_;
  LineIndex lines_;
  std::string encoding_;
};

}  // namespace paddlify
