#include "project/edited_file.h"

namespace paddlify {

void EditedFile::read() {
  source = read_file(entry->origin);
  entry->is_source = true;
}

void EditedFile::report(Code code, std::string message) {
  diagnostics.push_back({code, *path, std::move(message), entry->package});
}

void EditedFile::take(Translation translation) {
  uses = std::move(translation.uses);
  try {
    if (!translation.edits.empty()) {
      edits = map_edits(source, entry->content.emplace(apply_edits(source, translation.edits)), translation.edits);
    }
  } catch (const EditConflict& conflict) {
    translation.findings.push_back({code::kInternalError,
                                    {conflict.offset, conflict.offset},
                                    "two edits overlap, which is a bug in paddlify; the file is copied unchanged"});
  }
  if (translation.findings.empty()) return;
  const Locator locator(source);
  for (Finding& finding : translation.findings) {
    // No range means the whole file, unless parsing failed at its first byte.
    const bool has_place = finding.range.end > 0 || finding.code.id == code::kSyntaxError.id;
    diagnostics.push_back({finding.code, *path, locator.shown(finding.message), entry->package,
                           locator.shown(finding.subject), has_place ? locator.place_of(finding.range) : Place{},
                           std::move(finding.in_cell)});
  }
}

}  // namespace paddlify
