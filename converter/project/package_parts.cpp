#include "project/package_parts.h"

#include <algorithm>

namespace paddlify {
namespace {

std::string support_path(std::string_view dotted_name) {
  std::string path = join_name(kSupportFolder, dotted_name, '/');
  std::replace(path.begin(), path.end(), '.', '/');
  return path;
}

bool is_only_for_type_checkers(Node statement) {
  for (Node block = statement.parent(); block; block = block.parent()) {
    const Node owner = block.parent();
    if (block.is(Syntax::Block) && owner.is(Syntax::If) && last_part(owner.first_child().text()) == "TYPE_CHECKING") {
      return true;
    }
  }
  return false;
}

}  // namespace

HeldParts::HeldParts(const std::vector<std::string>& names, const RuleSet& rules, Tree& tree) : tree_(tree) {
  std::vector<std::string> wanted;
  for (const std::string& name : names) {
    const bool wants_whole = std::find(names.begin(), names.end(), first_part(name)) != names.end();
    // A distribution's name may have dots too.
    if (wants_whole || !is_dotted_name(name) || !tree.contains(support_path(first_part(name)))) continue;
    if (!tree.contains(support_path(name)) && !tree.contains(support_path(name) + ".py")) {
      throw UserError(concat({"--with ", name, ": ", first_part(name), " has no such module"}));
    }
    wanted.push_back(name);
  }
  for (const std::string& name : wanted) hold_children(std::string(parent_of(name)));
  for (const std::string& name : wanted) {
    release(name);
    if (const PackagePack* pack = find_in(rules.packages, first_part(name))) {
      for (const std::string& part : pack->always) release(part);
    }
  }
}

void HeldParts::hold_children(const std::string& folder) {
  const std::string prefix = support_path(folder) + "/";
  for (auto entry = tree_.lower_bound(prefix); entry != tree_.end() && entry->first.starts_with(prefix);) {
    const std::string child(first_part(std::string_view(entry->first).substr(prefix.size()), '/'));
    const bool is_module = child.ends_with(".py") && child != "__init__.py";
    const bool is_package = tree_.contains(concat({prefix, child, "/__init__.py"}));
    const std::string name = join_name(folder, is_module ? parent_of(child) : child);
    if (is_module || is_package || parts_.contains(name)) {
      parts_[name].insert(tree_.extract(entry++));
    } else {
      ++entry;
    }
  }
}

void HeldParts::release(std::string_view dotted_name) {
  for (auto name = dotted_name; !name.empty(); name = parent_of(name)) {
    if (const auto part = parts_.find(name); part != parts_.end()) {
      tree_.merge(part->second);
      parts_.erase(part);
    }
  }
}

void HeldParts::release_imported(const Module& module, std::string_view package) {
  if (parts_.empty()) return;
  for (const ImportItem& item : module.scopes.imports()) {
    if (is_only_for_type_checkers(item.statement())) continue;
    std::string_view base = item.level == 0 ? "" : package;
    for (uint32_t level = 1; level < item.level; ++level) base = parent_of(base);
    release(join_name(base, item.path()));
  }
}

}  // namespace paddlify
