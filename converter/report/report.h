// What a run found. docs/diagnostics.md describes it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rules/translation.h"
#include "text/strings.h"

namespace paddlify {

struct Diagnostic {
  Code code;
  std::string path;  // Relative to the output folder, and so for the project's own files to the input too.
  std::string message;
  std::string package;  // The --with package that holds the file, if any.
  std::string subject;
  Place place;  // In the input, unless it is about the output.
  std::optional<CellPlace> in_cell;

  bool is_about_output() const { return !package.empty() || code.id.starts_with("OUT"); }
  // Errors in --with packages do not count: few programs reach all of a library.
  bool is_manual_work() const { return package.empty() && code.severity == Severity::Error; }
  // As a tool that fails a build should take it.
  Severity effective_severity() const;
  const Excerpt& excerpt() const { return in_cell ? in_cell->place.excerpt : place.excerpt; }
  // ":12:5", ":cell 3:2:5", or nothing.
  std::string position() const;
  std::string help() const;
};

struct Tally {
  uint32_t python_files = 0;  // Notebooks too.
  uint32_t changed_files = 0;
  uint32_t cpp_files = 0;  // Only those that use torch.
  uint32_t other_files = 0;
  uint32_t changed_other_files = 0;
  OutcomeCounts uses;
};

struct Report {
  std::vector<Diagnostic> diagnostics;
  Tally project;
  std::map<std::string, Tally> packages;
  std::map<std::string, OutcomeCounts> uses;   // In the project's own files, by torch name.
  std::map<std::string, OutcomeCounts> files;  // Those of its own that change or use torch.

  size_t manual_work() const;
  bool has_internal_error() const;
  // Unless `all`, without what is routine inside --with packages.
  std::vector<const Diagnostic*> shown_diagnostics(bool all) const;
};

struct FileMap {
  std::string path;
  const std::vector<MappedEdit>* edits;
};
std::string render_source_map(const std::vector<FileMap>& files);

}  // namespace paddlify
