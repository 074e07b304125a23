// Finds the files of a project or of an installed package.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "output/tree.h"
#include "report/report.h"

namespace paddlify {

struct WalkOptions {
  std::string prefix;   // Put in front of every path.
  std::string package;  // For an installed package. Its links are followed, as its cache may not travel with it.
  std::string output;   // The output folder, which is never read back in.
  // Gets each path from the root, folders before their contents.
  std::function<bool(const std::string& path, bool is_folder)> leaves_out;
};

// Adds the contents of the folder `root` to `tree`; or the file `root` itself, under its name.
void add_source_tree(const std::string& root, const WalkOptions& options, Tree& tree,
                     std::vector<Diagnostic>& diagnostics);

}  // namespace paddlify
