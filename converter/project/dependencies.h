// Finds the packages named by --with in another Python environment, and adds them to the output.
#pragma once

#include <string>
#include <vector>

#include "output/tree.h"
#include "python/project_index.h"
#include "report/report.h"
#include "text/embedded_file.h"

namespace paddlify {

struct Dependency {
  std::string distribution;               // Its name on an index; empty if it was not installed from one.
  std::vector<std::string> modules;       // Top-level import names.
  std::vector<std::string> requirements;  // What it needs in turn, optional extras aside.
};

struct ProjectModules {
  const std::vector<const Module*>& modules;
  const ProjectIndex& index;
};

// Asks `python` where the packages are, without importing them. Throws UserError.
// `names` are those of --with, and `project` the modules whose imports "auto" stands for.
std::vector<Dependency> add_dependencies(const std::vector<std::string>& names, const ProjectModules& project,
                                         const RuleSet& rules, const std::string& python, Tree& tree,
                                         std::vector<Diagnostic>& diagnostics);

// locate_packages.py, compiled in by cmake/EmbedFiles.cmake.
std::vector<EmbeddedFile> locator_files();

// True for a compiled extension that needs torch's shared libraries.
bool links_libtorch(const std::string& path, const Entry& entry);

}  // namespace paddlify
