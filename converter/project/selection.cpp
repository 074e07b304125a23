#include "project/selection.h"

#include <fnmatch.h>
#include <regex.h>

#include <algorithm>
#include <memory>

#include "formats/requirements.h"
#include "project/source_tree.h"

namespace paddlify {
namespace {

// A pattern matches a name at any depth, or a path from the root.
bool matches_glob(std::string pattern, const std::string& path) {
  const bool is_anchored = pattern.starts_with("./");
  if (is_anchored) pattern.erase(0, 2);
  if (pattern.ends_with('/')) pattern.pop_back();
  if (pattern.starts_with("**/") && fnmatch(pattern.c_str() + 3, path.c_str(), 0) == 0) return true;
  return fnmatch(pattern.c_str(), path.c_str(), 0) == 0 ||
         (!is_anchored && fnmatch(pattern.c_str(), std::string(last_part(path, '/')).c_str(), 0) == 0);
}

// POSIX's extended expressions, with the two forms of Python's that paths call for.
std::function<bool(const std::string&)> searcher_for(const std::string& expression) {
  const std::string posix = replaced(replaced(expression, "\\d", "[0-9]"), "(?:", "(");
  auto compiled = std::make_unique<regex_t>();
  if (contains(posix, "(?") || regcomp(compiled.get(), posix.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw UserError(
        concat({"--exclude-regex ", expression, ": not a POSIX extended expression; --exclude takes a glob"}));
  }
  const std::shared_ptr<regex_t> owned(compiled.release(), [](regex_t* regex) {
    regfree(regex);
    delete regex;
  });
  return [owned](const std::string& path) { return regexec(owned.get(), path.c_str(), 0, nullptr, 0) == 0; };
}

bool is_module_file(std::string_view path) { return path.ends_with(".py"); }

bool holds_module(const std::string& folder) {
  const auto names = is_folder(folder) ? list_folder(folder) : std::vector<std::string>{};
  return std::any_of(names.begin(), names.end(), is_module_file);
}

}  // namespace

Selection::Selection(const Request& request, std::string output, Tree& tree, std::vector<Diagnostic>& diagnostics)
    : request_(request),
      root_(real_path(request.source)),
      output_(std::move(output)),
      tree_(tree),
      diagnostics_(diagnostics) {
  for (const std::string& expression : request.exclude_expressions) expressions_.push_back(searcher_for(expression));
  std::optional<IgnoreRules> rules;
  if (request.respects_gitignore && is_folder(request.source)) rules.emplace(root_);
  const auto leaves_out = [&](const std::string& path, bool is_a_folder) {
    if (is_excluded(path)) return true;
    // A rule such as *.txt is not meant for it, and a new one would be written in its place.
    if (path == kMainRequirements) return false;
    std::string pattern = rules ? rules->reason_to_ignore(path, is_a_folder) : "";
    return !pattern.empty() && ignored_.emplace(path, std::move(pattern)).second;
  };
  add_source_tree(request.source, {.output = output_, .leaves_out = leaves_out}, tree, diagnostics);
}

bool Selection::is_excluded(const std::string& path) const {
  const auto& globs = request_.excludes;
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) { return matches_glob(glob, path); }) ||
         std::any_of(expressions_.begin(), expressions_.end(),
                     [&](const auto& finds) { return finds(join_name(root_, path, '/')); });
}

bool Selection::add_ignored_modules(const StringSet& imported_names) {
  std::vector<std::string> wanted;
  for (const auto& [path, pattern] : ignored_) {
    const auto name = last_part(path, '/') == "__init__.py" ? parent_of(path, '/') : first_part(last_part(path, '/'));
    if (!imported_names.contains(last_part(name, '/'))) continue;
    if (is_module_file(path) || holds_module(concat({request_.source, "/", path}))) wanted.push_back(path);
  }
  for (const std::string& path : wanted) {
    const std::string origin = concat({request_.source, "/", path});
    const auto leaves_out = [&](const std::string& inner, bool is_a_folder) {
      const std::string whole = concat({path, "/", inner});
      if (is_excluded(whole)) return true;
      if (is_a_folder ? holds_module(concat({origin, "/", inner})) : is_module_file(inner)) return false;
      ignored_.emplace(whole, ignored_.at(path));
      return true;
    };
    if (is_folder(origin)) tree_[path] = {Entry::Type::Folder, 0755};
    const std::string prefix(is_folder(origin) ? path : parent_of(path, '/'));
    add_source_tree(origin, {prefix, "", output_, leaves_out}, tree_, diagnostics_);
    ignored_.erase(path);
  }
  return !wanted.empty();
}

void Selection::report_ignored() {
  std::map<std::string, std::vector<std::string_view>> by_pattern;
  for (const auto& [path, pattern] : ignored_) by_pattern[pattern].push_back(path);
  for (const auto& [pattern, paths] : by_pattern) {
    const std::string others = paths.size() == 1 ? "" : concat({", with ", counted(paths.size() - 1, "other")});
    diagnostics_.push_back({code::kSkipped, std::string(paths.front()),
                            concat({"left out", others, ": git ignores `", pattern,
                                    "`. If the program needs it, pass --no-respect-gitignore"})});
  }
}

}  // namespace paddlify
