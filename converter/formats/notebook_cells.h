// Finds a notebook's code in its JSON, so that it can be edited where it lies and all else keeps its bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"

namespace paddlify {

struct Cell {
  uint32_t number = 0;
  std::string text;
  std::vector<Offset> origins;  // In the file: of each byte of `text`, and of its end.
  std::string line_separator;   // What divides two strings of a list, quotes included; empty if `source` is one string.

  ByteRange in_file(ByteRange range) const { return {origins[range.begin], origins[range.end]}; }
  Edit in_file(Edit edit) const;
};

struct NotebookCells {
  std::vector<Cell> code;
  bool is_supported = false;  // It has format 4's list of cells, and names no other language than Python.
};

// Throws SyntaxError.
NotebookCells read_cells(std::string_view json);

}  // namespace paddlify
