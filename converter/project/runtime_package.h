// Puts the Python package paddlify_rt into the output.
#pragma once

#include <string>

#include "output/tree.h"

namespace paddlify {

// `runtime` is the package's folder. These two throw UserError if it is not.
void add_unpacked_runtime(const std::string& runtime, Tree& tree);
// Equal runtimes give equal bytes.
Entry runtime_wheel(const std::string& runtime, unsigned jobs);

// In the output.
std::string runtime_wheel_path();

}  // namespace paddlify
