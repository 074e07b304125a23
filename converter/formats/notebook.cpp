#include "formats/notebook.h"

#include <algorithm>
#include <tuple>

#include "formats/converters.h"
#include "python/translate.h"

namespace paddlify {
namespace {

// An edit that adds or joins lines of a cell whose lines all start with `indent`.
void keep_indentation(std::string_view cell, std::string_view indent, Edit& edit) {
  if (indent.empty() || !contains(edit.text, "\n")) return;
  edit.text = replaced(edit.text, "\n", concat({"\n", indent}));
  const bool is_at_margin = edit.range.begin == 0 || cell[edit.range.begin - 1] == '\n';
  if (is_at_margin && edit.text.ends_with(indent)) edit.text = concat({indent, edit.text}).substr(0, edit.text.size());
}

}  // namespace

const Notebook::Piece& Notebook::Program::piece_at(Offset offset) const {
  return *(
      std::partition_point(pieces.begin(), pieces.end(), [&](const Piece& piece) { return piece.begin <= offset; }) -
      1);
}

std::pair<size_t, ByteRange> Notebook::Program::origin_of(ByteRange range) const {
  const auto in_cell = [](const Piece& piece, Offset offset) {
    return piece.origin + (piece.kind == Piece::Kind::Code ? offset - piece.begin : 0);
  };
  const Piece& first = piece_at(range.begin);
  const Piece& last = range.end > range.begin ? piece_at(range.end - 1) : first;
  const Offset begin = in_cell(first, range.begin);
  return {first.cell, {begin, last.cell == first.cell ? std::max(begin, in_cell(last, range.end)) : begin}};
}

Notebook::Notebook(const std::string& location, std::string_view json) : programs_(1) {
  NotebookCells read = read_cells(json);
  if (!read.is_supported) {
    if (contains_word(json, kTorch)) {
      findings_.push_back(
          {code::kNotConverted, {}, "names torch, and is copied unchanged: it is no Python notebook of format 4"});
    }
    read.code.clear();
  }
  cells_ = std::move(read.code);
  for (size_t cell = 0; cell < cells_.size(); ++cell) add_cell(cell, location);
  Program& own = programs_.front();
  try {
    own.module =
        std::make_unique<Module>(concat({parent_of(location, '/'), "/", run_module_name(location), ".py"}), own.text);
  } catch (SyntaxError& error) {
    const auto [cell, range] = own.origin_of({error.offset, error.offset});
    error.offset = cells_[cell].in_file(range).begin;
    throw;
  }
  own.module->evaluates_torch |= hides_torch_;
}

void Notebook::add_cell(size_t cell, const std::string& location) {
  const std::string& text = cells_[cell].text;
  const CellCode& code = code_.emplace_back(read_ipython(text));
  hides_torch_ |= code.hides_torch;
  if (code.kind == CellCode::Kind::Other && contains_word(text, kTorch) && !trim(text).starts_with("%%markdown")) {
    findings_.push_back(in_file(cell, {code::kNotConverted, range_in(text, trim(text).substr(0, 2)),
                                       "this cell names torch, and its magic is unknown, so it is left as it is"}));
    hides_torch_ = true;
  }
  if (code.parts.empty()) return;
  Program& alone = programs_.emplace_back();
  append(cell, alone);
  try {
    if (code.kind == CellCode::Kind::Program) {
      const std::string name = code.file_name.empty() ? "cell" : code.file_name;
      alone.module = std::make_unique<Module>(concat({parent_of(location, '/'), "/", name}), alone.text);
      return;
    }
    const SyntaxTree checked(alone.text);
    append(cell, programs_.front());
  } catch (const SyntaxError& error) {
    findings_.push_back(in_file(cell, {error.code(), alone.origin_of({error.offset, error.offset}).second,
                                       concat({error.what(), "; the cell is left as it is"})}));
    hides_torch_ |= contains_word(text, kTorch);
  }
  programs_.pop_back();
}

void Notebook::append(size_t cell, Program& program) const {
  const auto add = [&](std::string_view text, Offset origin, Piece::Kind kind) {
    program.pieces.push_back({static_cast<Offset>(program.text.size()), cell, origin, kind});
    program.text += text;
  };
  const std::string& text = cells_[cell].text;
  for (const auto& [range, stand_in] : code_[cell].parts) {
    add(stand_in.empty() ? range.of(text) : stand_in, range.begin,
        stand_in.empty() ? Piece::Kind::Code : Piece::Kind::StandIn);
  }
  // A statement that follows a cell's last line then falls between the two, and so stays in that cell.
  add("\n", static_cast<Offset>(text.size()), Piece::Kind::StandIn);
  add("\n", static_cast<Offset>(text.size()), Piece::Kind::AfterCell);
}

std::vector<const Module*> Notebook::modules() const {
  std::vector<const Module*> all;
  all.reserve(programs_.size());
  for (const Program& program : programs_) all.push_back(program.module.get());
  return all;
}

Finding Notebook::in_file(size_t cell, Finding finding) const {
  finding.in_cell = {cells_[cell].number, Locator(cells_[cell].text).place_of(finding.range)};
  finding.range = cells_[cell].in_file(finding.range);
  return finding;
}

void Notebook::add_translation(const Program& program, Translation translation, Translation& out) const {
  // Places that differ in the program can be one in the file, so their order is settled here.
  sort_edits(translation.edits);
  for (Edit& edit : translation.edits) {
    const Piece::Kind kind = program.piece_at(edit.range.begin).kind;
    if (kind != Piece::Kind::Code && edit.range.end > edit.range.begin) continue;
    const auto [cell, range] = program.origin_of(edit.range);
    if (kind == Piece::Kind::AfterCell) {
      const auto statement = trim(edit.text);
      edit.text = concat({std::string_view(edit.text).substr(statement.size()), statement});
    }
    edit.range = range;
    edit.layer = Layer::Code;
    keep_indentation(cells_[cell].text, code_[cell].indent, edit);
    out.edits.push_back(cells_[cell].in_file(std::move(edit)));
  }
  for (Finding& finding : translation.findings) {
    size_t cell = 0;
    std::tie(cell, finding.range) = program.origin_of(finding.range);
    out.findings.push_back(in_file(cell, std::move(finding)));
  }
  out.add({.uses = std::move(translation.uses)});
}

Translation Notebook::translate(const ProjectIndex& index, const FormatContext& context) const {
  const Module& own = *programs_.front().module;
  if (own.tree.layout().skips_file) return paddlify::translate(own, index, context.rules);
  Translation out{.findings = findings_};
  for (size_t cell = 0; cell < cells_.size(); ++cell) {
    for (const ByteRange range : code_[cell].commands) {
      const auto commands = range.of(cells_[cell].text);
      const Program whole{.pieces = {{0, cell, range.begin, Piece::Kind::Code}}};
      add_translation(whole, obeying_comments(commands, convert_commands(commands, context)), out);
    }
  }
  for (const Program& program : programs_) {
    if (!program.pieces.empty())
      add_translation(program, paddlify::translate(*program.module, index, context.rules), out);
  }
  return out;
}

}  // namespace paddlify
