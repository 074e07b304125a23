#pragma once

#include <variant>

#include "project/conversion.h"

namespace paddlify {

enum ExitCode : int { kClean = 0, kManualWork = 1, kFailure = 2 };

struct Arguments {
  Request request;  // `python` is empty and `jobs` is 0 unless they were given.
  bool json = false;
  bool verbose = false;
};

struct LookupArguments {
  enum class Goal : uint8_t { Explain, WriteSite, CheckSite };
  Goal goal = Goal::Explain;
  std::string query;
  std::string folder = "docs/mappings";
  std::vector<std::string> rule_files;
  bool in_chinese = false;
};

// Gives an exit code once it has printed help, the version or a usage error.
std::variant<Arguments, LookupArguments, ExitCode> parse_arguments(int argc, char** argv);

}  // namespace paddlify
