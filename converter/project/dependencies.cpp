#include "project/dependencies.h"

#include "project/processes.h"
#include "project/source_tree.h"
#include "text/strings.h"

namespace paddlify {
namespace {

// Prints NUL-terminated "key=value" records. find_spec of a top-level name runs none of its code.
constexpr const char* kLocator = R"python(
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import os, re
from importlib import metadata, util

def say(key, value):
    sys.stdout.buffer.write(b"\0" + os.fsencode(f"{key}={value}") + b"\0")

def find(name):
    spec = util.find_spec(name) if name.isidentifier() else None
    return spec if spec and (spec.submodule_search_locations or spec.has_location) else None

def top_level(dist):
    names = (dist.read_text("top_level.txt") or "").split() or [
        re.sub(r"\.py$", "", file.parts[0]) for file in dist.files or () if file.suffix == ".py"]
    return sorted(set(names) - {"docs", "examples", "test", "tests"})

for name in sys.argv[1:]:
    spec = find(name) or find(name.replace("-", "_"))
    dist = next(iter(metadata.distributions(name=name)), None)
    if spec and not dist:
        dist = next((each for each in metadata.distributions() if spec.name in top_level(each)), None)
    specs = [spec] if spec else [each for each in map(find, top_level(dist) if dist else ()) if each]
    say("found" if specs else "missing", name)
    for spec in specs:
        say("module", spec.name)
        for path in spec.submodule_search_locations or [spec.origin]:
            say("path", path)
    if dist:
        say("distribution", dist.metadata["Name"])
        for file in dist.files or ():
            if len(file.parts) == 2 and file.name == "METADATA":
                say("metadata", dist.locate_file(file.parent))
        for requirement in dist.requires or ():
            if not re.search(r"\bextra\s*==", requirement):
                say("requires", requirement)
)python";

std::string run_locator(const std::string& python, const std::vector<std::string>& names) {
  std::vector<std::string> arguments{python, "-B", "-c", kLocator};
  arguments.insert(arguments.end(), names.begin(), names.end());
  const Finished finished = run_program(std::move(arguments));
  if (finished.exit_code != 0 || !contains(finished.output, "=")) {
    throw UserError(python + " could not look for the --with packages; --python must name Python 3.8 or later");
  }
  return finished.output;
}

void add_installed(const std::string& path, const std::string& name, const std::string& package, Tree& tree,
                   std::vector<Diagnostic>& diagnostics) {
  WalkOptions options{std::string(kSupportFolder), package};
  if (is_folder(path)) {
    options.prefix = join_name(kSupportFolder, name, '/');
    tree[options.prefix] = {Entry::Type::Folder, 0755};
  }
  add_source_tree(path, options, tree, diagnostics);
}

void add_module(const std::string& path, const std::string& module, Tree& tree, std::vector<Diagnostic>& diagnostics) {
  Tree own;
  add_installed(path, module, module, own, diagnostics);
  bool keeps_extension = false;
  for (auto& [name, entry] : own) {
    if (links_libtorch(name, entry)) {
      diagnostics.push_back({code::kCompiledExtension, name, "left out: compiled against libtorch", 0, 0, module});
      continue;
    }
    keeps_extension |= name.ends_with(".so");
    tree[name] = std::move(entry);
  }
  // Wheels keep the libraries that their extensions load in a folder beside the package.
  if (keeps_extension && is_folder(path + ".libs"))
    add_installed(path + ".libs", module + ".libs", module, tree, diagnostics);
}

}  // namespace

bool links_libtorch(const std::string& path, const Entry& entry) {
  if (entry.type != Entry::Type::File ||
      !(path.ends_with(".so") || path.ends_with(".dylib") || path.ends_with(".pyd"))) {
    return false;
  }
  const std::string content = read_file(entry.origin);
  return contains(content, "libtorch") || contains(content, "libc10") || contains(content, "torch_cpu.dll");
}

std::vector<Dependency> add_dependencies(const std::vector<std::string>& names, const std::string& python, Tree& tree,
                                         std::vector<Diagnostic>& diagnostics) {
  std::vector<Dependency> dependencies;
  if (names.empty()) return dependencies;
  const std::string output = run_locator(python, names);
  for (const auto record : split(output, '\0')) {
    const auto key = first_part(record, '=');
    const std::string value(record.substr(std::min(record.size(), key.size() + 1)));
    if (key == "missing") {
      throw UserError(
          concat({"--with ", value, ": ", python, " has no such package; choose its environment with --python"}));
    }
    if (key == "found") dependencies.emplace_back();
    if (dependencies.empty()) continue;
    Dependency& dependency = dependencies.back();
    if (key == "module") dependency.modules.push_back(value);
    if (key == "distribution") dependency.distribution = value;
    if (key == "requires") dependency.requirements.push_back(value);
    if (key == "path") add_module(value, dependency.modules.back(), tree, diagnostics);
    if (key == "metadata")
      add_installed(value, std::string(last_part(value, '/')), dependency.modules.back(), tree, diagnostics);
  }
  return dependencies;
}

}  // namespace paddlify
