#include "project/dependencies.h"

#include <nlohmann/json.hpp>
#include <set>

#include "project/file_kinds.h"
#include "project/source_tree.h"
#include "system/processes.h"
#include "text/strings.h"

namespace paddlify {
namespace {

constexpr std::string_view kAuto = "auto";

// What the project imports from outside itself, for "auto". Those that the rules tie to torch are wanted outright.
void add_imports(const ProjectModules& project, const RuleSet& rules, nlohmann::json& request) {
  std::set<std::string> imported;
  std::set<std::string> wanted;
  for (const Module* module : project.modules) {
    for (const ImportItem& item : module->scopes.imports()) {
      const std::string path = item.path();
      const auto package = first_part(path);
      if (item.level != 0 || rules.support(path).level != Support::Level::Foreign) continue;
      if (project.index.holds_package(*module, package)) continue;
      (rules.package_needing_torch(path).empty() ? imported : wanted).emplace(package);
    }
  }
  request["imported"] = imported;
  request["wanted"] = wanted;
}

std::string locator_request(const std::vector<std::string>& names, const ProjectModules& project,
                            const RuleSet& rules) {
  nlohmann::json request{{"auto", false}, {"packs", nlohmann::json::object()}};
  for (const char* list : {"names", "imported", "wanted"}) request[list] = nlohmann::json::array();
  request["known"] = rules.needs_torch;
  request["provided"] = {"paddle", kRuntimeModule};
  for (const auto& [name, target] : rules.redirects) request["provided"].push_back(first_part(name));
  for (const auto& [name, pack] : rules.packages)
    request["packs"][name] = {{"with", pack.with}, {"optional", pack.optional}};
  for (const std::string& name : names) {
    if (name == kAuto) {
      request["auto"] = true;
      add_imports(project, rules, request);
    } else {
      request["names"].push_back(name);
    }
  }
  // A module of the project hides an installed package of its name.
  for (const Module* module : project.modules) {
    const auto key = module_key(module->path);
    const auto name = last_part(key, '/');
    if (project.index.find_in_roots(name) == key) request["provided"].push_back(name);
  }
  return request.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string run_locator(const std::string& python, const std::string& request) {
  const Finished finished = run_program({python, "-B", "-c", std::string(locator_files().front().content), request});
  if (finished.exit_code != 0 || !contains(finished.output, "ready=")) {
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
      diagnostics.push_back({code::kCompiledExtension, name, "left out: compiled against libtorch", module});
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
  return kind_of(path, entry) == FileKind::Library &&
         file_contains(entry.origin, {"libtorch", "libc10", "torch_cpu.dll"});
}

std::vector<Dependency> add_dependencies(const std::vector<std::string>& names, const ProjectModules& project,
                                         const RuleSet& rules, const std::string& python, Tree& tree,
                                         std::vector<Diagnostic>& diagnostics) {
  std::vector<Dependency> dependencies;
  const std::string output = run_locator(python, locator_request(names, project, rules));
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
