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

// Gives an exit code once it has printed help, the version or a usage error.
std::variant<Arguments, ExitCode> parse_arguments(int argc, char** argv);

}  // namespace paddlify
