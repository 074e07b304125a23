#include "project/bundling.h"

#include <algorithm>

namespace paddlify {
namespace {

std::string forwarding_module(std::string_view folder, std::string_view package) {
  std::string up;
  for (size_t depth = split(folder, '/').size(); depth > 0; --depth) up += "../";
  return concat({"\"\"\"Written by paddlify: stands in for the package of this name in ", kSupportFolder, R"python(/."""

import importlib
import os
import sys

_home = os.path.normpath(os.path.join(os.path.dirname(os.path.realpath(__file__)), ")python",
                 up, kSupportFolder, R"python("))
if not os.path.isdir(_home):
    raise ImportError(f"{_home} is missing; copy the converted project as a whole")
sys.path[:] = [_home, *(entry for entry in sys.path if entry != _home)]
_name = __name__
del sys.modules[_name]
sys.modules[_name] = importlib.import_module(")python",
                 package, "\")\n"});
}

}  // namespace

bool looks_like_script(const Module& module) {
  const auto source = module.tree.source();
  if (source.starts_with("#!") || contains(source, "__main__") || module.path.ends_with("/__main__.py")) return true;
  // A relative import fails in a script.
  const auto& imports = module.scopes.imports();
  if (std::any_of(imports.begin(), imports.end(), [](const ImportItem& item) { return item.level > 0; })) return false;
  for (const Node statement : module.tree.root().children()) {
    if (statement.is(Syntax::For, Syntax::Compound)) return true;
    if (statement.is(Syntax::ExpressionStatement) && statement.first_child().is(Syntax::Call)) return true;
  }
  return false;
}

void add_forwarding_modules(const std::set<std::string>& folders, const std::vector<std::string>& packages,
                            Tree& tree) {
  for (const std::string& package : packages) {
    // Unless Python finds the package in _paddlify/ and stops there, it would come back to the forwarding module.
    const std::string real = join_name(kSupportFolder, package, '/');
    if (tree.contains(real)) {
      tree.try_emplace(real + "/__init__.py", Entry{.content = ""});
    } else if (const auto file = tree.lower_bound(real + "."); file == tree.end() || !is_within(file->first, real)) {
      continue;
    }
    for (const std::string& folder : folders) {
      // The project's own module of that name came first before, and still does.
      const std::string stem = join_name(folder, package, '/');
      if (tree.contains(stem + "/__init__.py")) continue;
      tree.try_emplace(stem + ".py", Entry{.content = forwarding_module(folder, package)});
    }
  }
}

}  // namespace paddlify
