// A function for each command. Each prints its own results, and throws UserError.
#pragma once

#include "cli/arguments.h"

namespace paddlify {

// convert_command.cpp: `convert` and `scan`.
ExitCode run_command(Arguments arguments);
// lookup_command.cpp: `explain` and `docs`.
ExitCode run_command(const LookupArguments& arguments);
// completion_command.cpp
ExitCode run_command(const CompletionArguments& arguments);

}  // namespace paddlify
