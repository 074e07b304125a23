// Puts the Python package paddlify_rt into the output.
#pragma once

#include <string>

#include "project/files.h"

namespace paddlify {

// `runtime` is the package's folder. Both throw UserError if it is not.
void add_unpacked_runtime(const std::string& runtime, Tree& tree);
// Returns the wheel's path in the tree. Equal runtimes give equal bytes.
std::string add_runtime_wheel(const std::string& runtime, unsigned jobs, Tree& tree);

}  // namespace paddlify
