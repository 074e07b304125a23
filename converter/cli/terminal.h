#pragma once

#include <cstdio>
#include <memory>
#include <string_view>

#include "system/progress.h"

namespace paddlify {

// Throws UserError.
void print(std::FILE* stream, std::string_view text);
// By NO_COLOR, FORCE_COLOR and whether it is a terminal.
bool wants_colour(std::FILE* stream);

// Logs the time of each stage if `is_verbose`. Otherwise draws a bar, if standard error is a terminal and the run is
// long.
std::unique_ptr<Progress> progress_for_terminal(bool is_verbose);

}  // namespace paddlify
