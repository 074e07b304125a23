// One run over a project: read, parse, translate and write.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace paddlify {

struct Request {
  enum class Goal : uint8_t { Convert, Diff, Scan };
  Goal goal = Goal::Convert;
  std::string source;
  std::string output;  // Written to only by Convert.
  std::vector<std::string> packages, rule_files, excludes;
  std::vector<std::string> include_folders, definitions;  // For C++.
  std::string compile_commands;
  std::string python;         // Where `packages` and torch's headers are installed.
  std::string runtime;        // The paddlify_rt folder.
  std::string cpp_front_end;  // The paddlify-cpp executable, which need not exist.
  bool bundle = false;
  unsigned jobs = 1;
};

struct Result {
  Report report;
  std::string diff;
};

// Calls `progress` as each stage ends. Throws UserError for whatever stops the whole run.
Result run_conversion(const Request& request, const std::function<void(std::string_view)>& progress);

}  // namespace paddlify
