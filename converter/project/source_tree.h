#pragma once

#include <string>
#include <vector>

#include "project/files.h"
#include "report/report.h"

namespace paddlify {

struct WalkOptions {
  std::string prefix;   // Put in front of every path.
  std::string package;  // For an installed package. Its links are followed, as its cache may not travel with it.
  std::vector<std::string> excludes;
  std::string output;  // The output folder, which is never read back in.
};

// Adds the contents of the folder `root` to `tree`; or the file `root` itself, under its name.
void add_source_tree(const std::string& root, const WalkOptions& options, Tree& tree,
                     std::vector<Diagnostic>& diagnostics);

// Absolute, with links resolved as far as the path exists.
std::string real_path(const std::string& path);
bool is_folder(const std::string& path);
bool is_file(const std::string& path);
// Sorted.
std::vector<std::string> list_folder(const std::string& path);

}  // namespace paddlify
