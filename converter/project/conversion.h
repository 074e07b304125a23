// One run over a project: read, parse, translate and write.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/report.h"
#include "system/progress.h"

namespace paddlify {

struct Request {
  enum class Goal : uint8_t {
    Folder,   // Writes `output`.
    InPlace,  // Writes `source`.
    Text,     // Gives the conversion of the one file `source`.
    Diff,
    Scan,
  };
  Goal goal = Goal::Folder;
  std::string source;
  std::string output;
  std::vector<std::string> packages, rule_files, excludes, exclude_expressions;
  std::vector<std::string> include_folders, definitions;  // For C++.
  std::string compile_commands;
  std::string python;         // Where `packages` and torch's headers are installed.
  std::string runtime;        // The paddlify_rt folder.
  std::string cpp_front_end;  // The paddlify-cpp executable, which need not exist.
  bool bundle = false;
  bool respects_gitignore = true;
  unsigned jobs = 1;

  // False where one file is all that comes out.
  bool has_support_folder() const;
};

struct Result {
  Report report;
  std::string text;  // For the goals Text and Diff.
};

// Throws UserError for whatever stops the whole run.
Result run_conversion(const Request& request, Progress& progress);

}  // namespace paddlify
