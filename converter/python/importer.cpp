#include "python/importer.h"

#include <algorithm>

namespace paddlify {
namespace {

constexpr std::string_view kMarker = "_paddlify_semantics";

bool is_plain_import(const Module& module, const Binding& binding, std::string_view package) {
  if (binding.form != Binding::Form::Import) return false;
  const ImportItem& item = module.scopes.imports()[binding.import];
  return item.name.empty() && !item.is_aliased() && is_within(item.module, package);
}

bool is_docstring(Node statement) {
  return statement == statement.parent().first_child() && statement.is(Syntax::ExpressionStatement) &&
         statement.first_child().is(Syntax::String, Syntax::ConcatenatedString, Syntax::Parenthesized);
}

}  // namespace

bool Importer::is_taken(std::string_view name) const {
  const auto& symbols = module_.scopes.symbols();
  const auto is_other_use = [&](const Symbol& symbol) {
    if (symbol.name != name) return false;
    // The file's own `import paddle` means what ours does.
    return !symbol.scope.is(Syntax::Module) || symbol.is_redeclared || symbol.bindings.empty() ||
           !std::all_of(symbol.bindings.begin(), symbol.bindings.end(),
                        [&](const Binding& binding) { return is_plain_import(module_, binding, name); });
  };
  return std::any_of(symbols.begin(), symbols.end(), is_other_use) || index_.may_clash_by_star(module_, name) ||
         std::any_of(needs_.begin(), needs_.end(), [&](const auto& entry) { return entry.second.alias == name; });
}

Importer::Need& Importer::need(std::string_view module) {
  if (const auto found = needs_.find(module); found != needs_.end()) return found->second;
  std::string alias(module == kRuntimeModule ? "rt" : module);
  std::replace(alias.begin(), alias.end(), '.', '_');
  while (is_taken(alias)) alias += '_';
  return needs_.emplace(module, Need{alias}).first->second;
}

const std::string& Importer::alias_of(std::string_view module) { return need(module).alias; }

const std::string& Importer::use(std::string_view module, Node user) {
  Need& entry = need(module);
  entry.users.push_back(user);
  return entry.alias;
}

void Importer::require_marker(Node user) { marker_users_.push_back(user); }

void Importer::bind_torch(const ImportItem& item, ByteRange range, std::string prefix) {
  torch_imports_.push_back({&item, range, std::move(prefix)});
}

bool Importer::may_rename(const Symbol& symbol) {
  const auto is_import = [&](const Binding& binding) { return is_plain_import(module_, binding, kTorch); };
  if (module_.evaluates_torch || symbol.is_redeclared || symbol.bindings.empty() ||
      !std::all_of(symbol.bindings.begin(), symbol.bindings.end(), is_import)) {
    return false;
  }
  // A class body falls back on the global of the same name, and its variables are attributes.
  const auto& symbols = module_.scopes.symbols();
  if (std::any_of(symbols.begin(), symbols.end(),
                  [](const Symbol& other) { return other.name == kTorch && other.scope.is(Syntax::Class); })) {
    return false;
  }
  if (symbol.scope.is(Syntax::Module)) return !index_.lends_torch(module_);
  if (!module_.torch_in_annotations.empty()) return false;
  // A local `rt` would hide the global one from our own calls, even on paths that skip the import.
  const auto& users = need(kRuntimeModule).users;
  return std::none_of(users.begin(), users.end(),
                      [&](Node user) { return symbol.scope.range().contains(user.begin()); });
}

void Importer::rename_torch() {
  std::vector<const Symbol*> renamed;
  for (const Symbol& symbol : module_.scopes.symbols()) {
    if (symbol.name == kTorch && may_rename(symbol)) renamed.push_back(&symbol);
  }
  const auto is_renamed = [&](const Symbol* symbol) {
    return std::find(renamed.begin(), renamed.end(), symbol) != renamed.end();
  };
  for (const auto& [item, range, prefix] : torch_imports_) {
    const bool renames = is_renamed(module_.scopes.bound_by(*item));
    out_.replace(range, concat({prefix, renames ? alias_of(kRuntimeModule) : kTorch}), kTorch);
    if (renames && item->statement().parent().is(Syntax::Module) && !runtime_bound_at_) runtime_bound_at_ = range.end;
  }
  if (renamed.empty()) return;
  for (const Offset at : module_.torch_in_annotations) {
    out_.replace({at, at + static_cast<Offset>(kTorch.size())}, alias_of(kRuntimeModule), kTorch);
  }
  for (uint32_t id = 1; id < module_.tree.size(); ++id) {
    const Node node = module_.tree.node(id);
    if (is_renamed(module_.scopes.referenced_by(node)) && !absorbed_.contains(id)) {
      out_.replace(node.range(), alias_of(kRuntimeModule), kTorch);
    }
  }
}

// The top-level statement that holds the earliest user.
Node Importer::first_statement(const std::vector<Node>& users) const {
  Node node = *std::min_element(users.begin(), users.end(), [](Node a, Node b) { return a.id() < b.id(); });
  while (node.parent() != module_.tree.root()) node = node.parent();
  return node;
}

// Goes as late as it can among the imports above `before`, so code that prepares the environment still runs first.
void Importer::add_statement(const std::string& statement, Node before, bool is_import) {
  const auto source = module_.tree.source();
  const auto newline = line_ending(source);
  const auto starts_line = [&](Node node) {
    // A statement's node leaves out the star of `*[a], b = c`.
    const auto lead = ByteRange{out_.logical_line_start(node.begin()), node.begin()}.of(source);
    return lead.find_first_not_of(" \t\f\\\r\n*") == std::string_view::npos;
  };
  const auto add_above = [&](Node node) {
    // Not between a statement and the comment that skips it.
    const auto skipped = module_.skipped_part_at(node.begin());
    out_.insert(skipped ? skipped->begin : out_.logical_line_start(node.begin()), concat({statement, newline}),
                "import", Layer::NewStatement);
  };
  if (!starts_line(before)) {
    const auto after_semicolon = static_cast<Offset>(source.rfind(';', before.begin()) + 1);
    out_.insert(next_token(source, after_semicolon), statement + "; ", "import", Layer::NewStatement);
    return;
  }
  for (const TorchImport& torch : torch_imports_) {
    const Node node = torch.item->statement();
    if (is_import && node.parent().is(Syntax::Module) && node.id() <= before.id() && starts_line(node)) {
      add_above(node);
      return;
    }
  }
  Node anchor = before.absent();
  for (Node node = module_.tree.root().first_child(); node != before; node = node.next_sibling()) {
    if (node.is(Syntax::Import, Syntax::ImportFrom) || is_docstring(node) || (anchor && !starts_line(node)))
      anchor = node;
  }
  if (!anchor) {
    add_above(module_.tree.root().first_child());
    return;
  }
  const Offset end = out_.line_end(anchor.end()).offset;
  out_.insert(end + (source.substr(end, 2) == "\r\n" ? 2 : 1), concat({statement, newline}), "import",
              Layer::NewStatement);
}

void Importer::finish() {
  rename_torch();
  for (const auto& [module, entry] : needs_) {
    if (entry.users.empty()) continue;
    const Node first = first_statement(entry.users);
    if (module == kRuntimeModule && runtime_bound_at_ && *runtime_bound_at_ < first.begin()) continue;
    add_statement(concat({"import ", module, entry.alias == module ? "" : " as " + entry.alias}), first, true);
  }
  if (!marker_users_.empty() && module_.scopes.module_symbol(kMarker) == nullptr) {
    add_statement(concat({kMarker, " = True"}), first_statement(marker_users_), false);
  }
}

}  // namespace paddlify
