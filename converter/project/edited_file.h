// A file of the input, and what becomes of it.
#pragma once

#include <string>
#include <vector>

#include "output/tree.h"
#include "project/file_kinds.h"
#include "report/report.h"
#include "rules/translation.h"

namespace paddlify {

struct EditedFile {
  const std::string* path = nullptr;
  Entry* entry = nullptr;
  FileKind kind = FileKind::Data;
  std::string source;
  std::vector<MappedEdit> edits;
  std::vector<Diagnostic> diagnostics;
  UseCounts uses;

  bool is_own() const { return entry->package.empty(); }
  void read();
  // About the whole file.
  void report(Code code, std::string message);
  // Reports the findings, and sets the entry's content. If two edits overlap, it reports that and changes nothing.
  void take(Translation translation);
};

}  // namespace paddlify
