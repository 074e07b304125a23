// `--with pkg.models.one` takes the package, and of the siblings of `one` only those that are imported.
#pragma once

#include <string>
#include <vector>

#include "output/tree.h"
#include "python/project_index.h"

namespace paddlify {

class HeldParts {
 public:
  // Takes the siblings of each dotted name out of `tree`. Throws UserError for a name that its package lacks.
  HeldParts(const std::vector<std::string>& names, const RuleSet& rules, Tree& tree);

  // Puts back the parts that `module` imports. `package` is the dotted name of its folder, if it is in a package.
  void release_imported(const Module& module, std::string_view package);

 private:
  void hold_children(const std::string& folder);
  void release(std::string_view dotted_name);

  Tree& tree_;
  StringMap<Tree> parts_;  // By dotted name.
};

}  // namespace paddlify
