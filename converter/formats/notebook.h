// A Jupyter notebook. Its Python cells are joined into one module, so that names resolve across them.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "formats/context.h"
#include "formats/ipython.h"
#include "formats/notebook_cells.h"
#include "python/project_index.h"

namespace paddlify {

class Notebook {
 public:
  static constexpr size_t kLargestFile = size_t{512} << 20U;

  // `location` is as for a Module. Throws SyntaxError for the JSON; a cell that does not parse is only reported.
  Notebook(const std::string& location, std::string_view json);

  std::vector<const Module*> modules() const;
  // In offsets of the JSON.
  Translation translate(const ProjectIndex& index, const FormatContext& context) const;

 private:
  // Where a stretch of a program comes from.
  struct Piece {
    enum class Kind : uint8_t { Code, StandIn, AfterCell };
    Offset begin;
    size_t cell;
    Offset origin;
    Kind kind;
  };
  struct Program {
    std::string text;
    std::vector<Piece> pieces;
    std::unique_ptr<Module> module;

    const Piece& piece_at(Offset offset) const;
    // The cell, and the range in it.
    std::pair<size_t, ByteRange> origin_of(ByteRange range) const;
  };

  void add_cell(size_t cell, const std::string& location);
  void append(size_t cell, Program& program) const;
  void add_translation(const Program& program, Translation translation, Translation& out) const;
  Finding in_file(size_t cell, Finding finding) const;

  std::vector<Cell> cells_;
  std::vector<CellCode> code_;    // For each cell.
  std::deque<Program> programs_;  // The first is the notebook's own.
  std::vector<Finding> findings_;
  bool hides_torch_ = false;
};

}  // namespace paddlify
