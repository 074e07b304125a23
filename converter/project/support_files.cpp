#include "project/support_files.h"

#include <algorithm>
#include <set>

#include "formats/requirements.h"

namespace paddlify {
namespace {

std::string forwarding_module(std::string_view folder, std::string_view package) {
  return concat({"\"\"\"Written by paddlify: stands in for the package of this name in ", kSupportFolder, R"python(/."""

import importlib
import os
import sys

_home = os.path.normpath(os.path.join(os.path.dirname(os.path.realpath(__file__)), ")python",
                 way_up(folder), kSupportFolder, R"python("))
if not os.path.isdir(_home):
    raise ImportError(f"{_home} is missing; copy the converted project as a whole")
sys.path[:] = [_home, *(entry for entry in sys.path if entry != _home)]
_name = __name__
del sys.modules[_name]
sys.modules[_name] = importlib.import_module(")python",
                 package, "\")\n"});
}

// True if a file inside a package looks meant to be run, not only imported.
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

std::set<std::string> script_folders(const PythonFiles& python, const Tree& tree) {
  std::set<std::string> folders{""};
  for (const PythonFile& file : python.all()) {
    const auto folder = parent_of(*file.path, '/');
    if (is_within(folder, kSupportFolder, '/')) continue;
    const bool in_package = tree.contains(join_name(folder, "__init__.py", '/'));
    if (!in_package || file.notebook || (file.module && looks_like_script(*file.module))) folders.emplace(folder);
  }
  return folders;
}

void add_build_support(const PythonFile& script, const std::string& runtime, Tree& tree) {
  tree[join_name(kSupportFolder, kPrepareScript, '/')] = {.origin = concat({runtime, "/_extensions/", kPrepareScript})};
  if (script.preparation != Preparation::Runtime) return;
  // The legacy back end is what pip uses for a project without this file.
  tree.try_emplace(
      join_name(parent_of(*script.path, '/'), "pyproject.toml", '/'),
      Entry{.content = concat({"[build-system]\nrequires = [\"setuptools\", \"wheel\", \"", kPaddleRequirement,
                               "\"]\nbuild-backend = \"setuptools.build_meta:__legacy__\"\n"})});
}

}  // namespace

void add_install_support(const std::string& runtime, const FormatContext& context, const PythonFiles& python,
                         Tree& tree, std::vector<Diagnostic>& diagnostics) {
  for (const PythonFile& file : python.all()) {
    if (file.preparation != Preparation::None) add_build_support(file, runtime, tree);
  }
  Translation requirements = convert_requirements_file("", true, context);
  const auto main =
      tree.try_emplace(std::string(kMainRequirements), Entry{.content = apply_edits("", requirements.edits)}).first;
  if (main->second.type != Entry::Type::File) {
    diagnostics.push_back({code::kRequirement, main->first,
                           concat({"not a plain file, so left as it is; it should list ", kPaddleRequirement,
                                   context.wheel.empty() ? "" : " and ./", context.wheel})});
  }
}

void add_forwarding_modules(const std::vector<std::string>& packages, const PythonFiles& python, Tree& tree) {
  const std::set<std::string> folders = script_folders(python, tree);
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
