#include <algorithm>
#include <span>

#include "python/passes.h"
#include "rules/names_in_text.h"

namespace paddlify {
namespace {

using Items = std::span<const ImportItem>;

// True in an `except` clause whose `try` only imports supported names, and so cannot fail.
bool is_in_unused_fallback(const FileContext& file, const ImportItem& item) {
  const Node clause = item.statement().parent().parent();
  if (!clause.is(Syntax::Except)) return false;
  for (const Node statement : clause.parent().child(Field::Body).children()) {
    bool imports = false;
    for (const ImportItem& other : file.module.scopes.imports()) {
      if (other.statement() != statement) continue;
      const auto level = file.rules.support(other.is_star() ? other.module : other.path()).level;
      if (other.level != 0 || level == Support::Level::Foreign || level == Support::Level::Missing) return false;
      imports = true;
    }
    if (!imports) return false;
  }
  return true;
}

// Counts and reports one item. True if it must become a placeholder.
bool needs_placeholder(FileContext& file, const ImportItem& item) {
  const std::string path = item.path();
  const Support support = file.rules.support(path);
  if (support.level != Support::Level::Missing || is_in_unused_fallback(file, item)) return false;
  const bool module_is_missing = support.name.size() <= item.module.size();
  if (is_optional_import(item.node, module_is_missing)) {
    file.out.report(code::kGuardedName, item.node, path,
                    file.rules.unsupported_message(path) + "; the fallback will run");
    return false;
  }
  // A rule can serve the name where it is called.
  if (!file.rules.rules.contains(path)) {
    file.out.manual(code::kUnsupportedName, item.node, path, file.rules.unsupported_message(path));
  }
  return true;
}

std::string placeholder_for(FileContext& file, const ImportItem& item) {
  return placeholder(file, item.node, item.path()).value_or("");
}

// An import written as a statement of its own, for a name that leaves a `from` import.
std::string separate_import(const std::string& target, std::string_view variable) {
  const auto name = last_part(target);
  const std::string alias = name == variable ? "" : concat({" as ", variable});
  return contains(target, ".") ? concat({"from ", parent_of(target), " import ", name, alias})
                               : concat({"import ", target, alias});
}

bool is_bound_earlier_in_block(const FileContext& file, const ImportItem& item) {
  const auto& bindings = file.module.scopes.bound_by(item)->bindings;
  return std::any_of(bindings.begin(), bindings.end(), [&](const Binding& binding) {
    if (binding.form != Binding::Form::Import) return false;
    const ImportItem& other = file.module.scopes.imports()[binding.import];
    return other.node.id() < item.node.id() && other.module == item.bound && other.name.empty() &&
           other.statement().parent() == item.statement().parent();
  });
}

// `import a.b` loads a.b and binds a; both effects have to survive.
void rewrite_unaliased(FileContext& file, const ImportItem& item, bool loads_submodule) {
  const std::string top(item.bound);
  const std::string top_target = file.rules.redirected(top);
  const std::string submodule = loads_submodule && item.module != top ? file.rules.redirected(item.module) : "";
  const std::string prefix = concat({submodule, submodule.empty() ? "" : ", ", top_target});
  if (!submodule.empty() && is_bound_earlier_in_block(file, item)) {
    file.out.replace(item.node.range(), submodule, item.module);
  } else if (top == kTorch) {
    file.importer.bind_torch(item, item.node.range(), prefix + " as ");
  } else {
    file.out.replace(item.node.range(), top_target == top ? prefix : concat({prefix, " as ", top}), item.module);
  }
}

void rewrite_plain_import(FileContext& file, Items items) {
  const Node statement = items.front().statement();
  bool previous_is_import = true;
  for (size_t i = 0; i < items.size(); ++i) {
    const ImportItem& item = items[i];
    const bool is_missing = needs_placeholder(file, item);
    const bool is_import = !is_missing || !item.is_aliased();
    if (i == 0 && !is_import) {
      file.out.replace({statement.begin(), item.node.begin()}, "", item.module);
    } else if (!is_import || !previous_is_import) {
      file.out.replace({items[i - 1].node.end(), item.node.begin()}, is_import ? "; import " : "; ", item.module);
    }
    previous_is_import = is_import;
    if (file.rules.support(item.module).level == Support::Level::Foreign) continue;
    if (!is_import) {
      file.out.replace(item.node.range(), concat({item.bound, " = ", placeholder_for(file, item)}), item.module);
    } else if (item.is_aliased()) {
      file.out.replace(item.node.first_child().range(), file.rules.redirected(item.module), item.module);
    } else {
      rewrite_unaliased(file, item, !is_missing);
    }
  }
}

// Removes the items that have a replacement statement, with one comma each, and leaves comments alone.
void remove_items(FileContext& file, Items items, const std::vector<std::string>& moved) {
  const auto source = file.source();
  const bool parenthesised = items.front().statement().text().ends_with(')');
  const auto remove_comma = [&](const ImportItem& item) {
    const Offset comma = next_token(source, item.node.end());
    if (comma >= item.statement().end() || source[comma] != ',') return;
    const bool spaced = source.substr(comma + 1, 1) == " " && is_identifier(source.substr(comma + 2, 1));
    file.out.replace({comma, comma + (spaced ? 2 : 1)}, "", item.path());
  };
  size_t last_kept = items.size();
  for (size_t i = 0; i < items.size(); ++i) {
    if (moved[i].empty()) last_kept = i;
  }
  for (size_t i = 0; i < items.size(); ++i) {
    if (!moved[i].empty()) file.out.replace(items[i].node.range(), "", items[i].path());
    const bool would_trail = i == last_kept && (!parenthesised || is_one_line(items[i].statement().text()));
    if (!moved[i].empty() || would_trail) remove_comma(items[i]);
  }
}

// No item stays. Comments between the names do, inside an empty pair of parentheses.
void replace_whole_statement(FileContext& file, Items items, const std::vector<std::string>& moved) {
  const Node statement = items.front().statement();
  const bool has_comments = contains(statement.text(), "#");
  const auto indent = ByteRange{file.out.logical_line_start(statement.begin()), statement.begin()}.of(file.source());
  const bool one_per_line = !is_one_line(statement.text()) && trim(indent).empty();
  const std::string separator = one_per_line ? concat({line_ending(file.source()), indent}) : "; ";
  std::string text;
  for (const std::string& part : moved) text += (text.empty() ? "" : separator) + part;
  if (!has_comments) {
    file.out.replace(statement.range(), text, items.front().module);
    return;
  }
  const auto open = static_cast<Offset>(statement.text().find('('));
  file.out.replace({statement.begin(), statement.begin() + open}, text + separator, items.front().module);
  remove_items(file, items, moved);
}

void rewrite_from_import(FileContext& file, Items items) {
  const std::string& module = items.front().module;
  const std::string module_target = file.rules.redirected(module);
  std::vector<std::string> moved;
  for (const ImportItem& item : items) {
    const std::string target = file.rules.redirected(item.path());
    if (needs_placeholder(file, item)) {
      moved.push_back(concat({item.bound, item.is_star() ? "" : " = ", placeholder_for(file, item)}));
    } else if (!item.is_star() && target != join_name(module_target, item.name)) {
      moved.push_back(separate_import(target, item.bound));
    } else {
      moved.emplace_back();
    }
  }
  const auto stays = [](const std::string& text) { return text.empty(); };
  if (std::none_of(moved.begin(), moved.end(), stays)) {
    replace_whole_statement(file, items, moved);
    return;
  }
  const Node statement = items.front().statement();
  if (module_target != module) file.out.replace(statement.child(Field::ModuleName).range(), module_target, module);
  if (std::all_of(moved.begin(), moved.end(), stays)) return;
  remove_items(file, items, moved);
  for (const std::string& text : moved) {
    if (!text.empty()) file.out.insert(statement.end(), "; " + text, module);
  }
}

void report_packages_that_need_torch(FileContext& file) {
  StringSet reported;
  for (const ImportItem& item : file.module.scopes.imports()) {
    if (file.module.skips(item.node)) continue;
    const std::string path = item.path();
    const auto package = file.rules.package_needing_torch(path);
    if (item.level != 0 || package.empty() || file.rules.support(path).level != Support::Level::Foreign) continue;
    if (file.index.holds_package(file.module, package) || !reported.emplace(package).second) continue;
    file.out.report(is_optional_import(item.node, true) ? code::kOptionalNeedsTorch : code::kNeedsTorch, item.node,
                    package, needs_torch_message(package));
  }
}

}  // namespace

void rewrite_imports(FileContext& file) {
  Items rest = file.module.scopes.imports();
  while (!rest.empty()) {
    size_t count = 1;
    while (count < rest.size() && rest[count].statement() == rest.front().statement()) ++count;
    if (rest.front().level == 0 && !file.module.skips(rest.front().node)) {
      (rest.front().statement().is(Syntax::Import) ? rewrite_plain_import : rewrite_from_import)(file,
                                                                                                 rest.first(count));
    }
    rest = rest.subspan(count);
  }
  report_packages_that_need_torch(file);
}

}  // namespace paddlify
