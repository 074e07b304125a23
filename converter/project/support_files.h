// What the output gains so that it runs and installs, beyond the runtime itself.
#pragma once

#include "formats/context.h"
#include "project/python_files.h"

namespace paddlify {

// A requirements.txt if there is none, and what a prepared setup.py runs. `runtime` is the paddlify_rt folder.
void add_install_support(const std::string& runtime, const FormatContext& context, const PythonFiles& python,
                         Tree& tree, std::vector<Diagnostic>& diagnostics);

// Lets scripts import `packages`, which are in _paddlify/, with no install step and no absolute path.
//
// Python puts a script's folder first on sys.path. So each such folder gets a small module under each package's
// name, which finds _paddlify/ and imports the real package in its own place.
void add_forwarding_modules(const std::vector<std::string>& packages, const PythonFiles& python, Tree& tree);

}  // namespace paddlify
