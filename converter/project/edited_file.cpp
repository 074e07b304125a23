#include "project/edited_file.h"

namespace paddlify {

void EditedFile::report(Code code, const LineIndex& lines, Offset offset, std::string message) {
  diagnostics.push_back(
      {code, *path, std::move(message), lines.line_of(offset), lines.column_of(offset), entry->package});
}

void EditedFile::apply(std::vector<Edit> changes) {
  if (changes.empty()) return;
  try {
    const std::string& text = entry->content.emplace(apply_edits(source, changes));
    edits = map_edits(source, text, changes);
  } catch (const EditConflict& conflict) {
    report(code::kInternalError, LineIndex(source), conflict.offset,
           "two edits overlap, which is a bug in paddlify; the file is copied unchanged");
  }
}

}  // namespace paddlify
