// Reads a cell as IPython does, and tells its Python from its magics and shell lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"

namespace paddlify {

struct CellCode {
  enum class Kind : uint8_t {
    Python,   // Runs in the notebook's namespace.
    Program,  // Python with a namespace of its own: %%writefile x.py, %%python.
    Shell,
    Other,
  };
  // A stretch of the cell, or Python that stands for IPython's syntax at `range.begin`.
  struct Part {
    ByteRange range;
    std::string stand_in;
  };

  Kind kind = Kind::Python;
  std::string file_name;  // That %%writefile writes.
  std::vector<Part> parts;
  std::vector<ByteRange> commands;  // For a shell.
  std::string_view indent;          // Of the whole cell, and left out of the parts.
  bool hides_torch = false;         // The variable `torch` may be read outside the parts.
};

CellCode read_ipython(std::string_view cell);

// The name under which other notebooks find the variables of the notebook or script that they `%run`.
std::string run_module_name(std::string_view path);

}  // namespace paddlify
