// [tool.paddlify] in pyproject.toml. docs/cli.md lists its keys.
#pragma once

#include "cli/arguments.h"

namespace paddlify {

// Fills in what the command line left open, and adds to its lists. The file is that of --config, or else the nearest
// with the table at or above `folder`, which is the input or holds it. Throws UserError.
void apply_settings(const std::string& folder, bool is_whole_folder, Arguments& arguments);

}  // namespace paddlify
