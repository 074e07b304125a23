// Decides which files of the project belong in the output: all but the excluded and the ignored.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "output/tree.h"
#include "project/conversion.h"
#include "project/ignore_rules.h"

namespace paddlify {

class Selection {
 public:
  // `output` is a real path, or empty. Throws UserError.
  Selection(const Request& request, std::string output, Tree& tree, std::vector<Diagnostic>& diagnostics);

  bool has_ignored() const { return !ignored_.empty(); }
  // Code is needed whatever git thinks of it: a generated _version.py, or a package called data.
  // Adds the ignored modules that have one of these names, and tells whether there were any.
  bool add_ignored_modules(const StringSet& imported_names);
  void report_ignored();

 private:
  bool is_excluded(const std::string& path) const;

  const Request& request_;
  std::string root_, output_;
  Tree& tree_;
  std::vector<Diagnostic>& diagnostics_;
  std::vector<std::function<bool(const std::string&)>> expressions_;
  std::map<std::string, std::string> ignored_;  // From a path to its pattern.
};

}  // namespace paddlify
