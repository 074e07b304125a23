// A file of the input, and what becomes of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/files.h"
#include "report/report.h"

namespace paddlify {

struct EditedFile {
  const std::string* path = nullptr;
  Entry* entry = nullptr;
  std::string source;
  std::vector<MappedEdit> edits;
  std::vector<Diagnostic> diagnostics;
  std::map<std::string, OutcomeCounts, std::less<>> uses;

  void report(Code code, const LineIndex& lines, Offset offset, std::string message);
  // Sets the entry's content. If two edits overlap, it reports that and leaves the file as it is.
  void apply(std::vector<Edit> changes);
};

}  // namespace paddlify
