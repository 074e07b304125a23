// What a run found, and its renderings. docs/diagnostics.md describes the formats.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rules/outcome.h"
#include "text/edits.h"

namespace paddlify {

struct Diagnostic {
  Code code;
  std::string path;  // Relative to the output folder, and so for the project's own files to the input too.
  std::string message;
  uint32_t line = 0;  // In the input; 0 if it concerns the whole file.
  uint32_t column = 0;
  std::string package;  // The --with package that holds the file, if any.
};

struct Tally {
  uint32_t python_files = 0;
  uint32_t changed_files = 0;
  uint32_t cpp_files = 0;  // Only those that use torch.
  uint32_t other_files = 0;
  OutcomeCounts uses;
};

struct Report {
  std::vector<Diagnostic> diagnostics;
  Tally project;
  std::map<std::string, Tally> packages;
  std::map<std::string, OutcomeCounts> uses;  // In the project's own files, by torch name.

  // Errors in --with packages do not count: few programs reach all of a library.
  bool needs_manual_work() const;
  bool has_internal_error() const;
};

struct FileMap {
  std::string path;
  const std::vector<MappedEdit>* edits;
};

std::string render_text(const Report& report, bool list_packages);
std::string render_json(const Report& report);
std::string render_source_map(const std::vector<FileMap>& files);

}  // namespace paddlify
