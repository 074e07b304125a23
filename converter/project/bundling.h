// Lets scripts import the packages in _paddlify/ with no install step and no absolute path.
//
// Python puts a script's folder first on sys.path. So each such folder gets a small module under each package's
// name, which finds _paddlify/ and imports the real package in its own place.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "project/files.h"
#include "python/project_index.h"

namespace paddlify {

// True if a file inside a package looks meant to be run, not only imported.
bool looks_like_script(const Module& module);

void add_forwarding_modules(const std::set<std::string>& folders, const std::vector<std::string>& packages, Tree& tree);

}  // namespace paddlify
