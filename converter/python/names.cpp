#include "python/names.h"

#include <algorithm>

namespace paddlify {
namespace {

using Kind = Referent::Kind;
constexpr int kMaxDepth = 64;

bool names_any(Node node, std::initializer_list<std::string_view> exceptions) {
  return std::any_of(exceptions.begin(), exceptions.end(), [&](auto name) { return contains_word(node.text(), name); });
}

bool handles(Node clause, std::initializer_list<std::string_view> exceptions) {
  const Node caught = clause.first_child();
  const bool is_bare = caught.is(Syntax::Block);
  if (is_bare ? !is_one_of("BaseException", exceptions) : !names_any(caught, exceptions)) return false;
  Node last = clause;
  for (const Node part : clause.children()) last = part;
  for (const Node statement : last.children()) last = statement;
  return !last.is(Syntax::Raise);
}

// Code for several Pythons binds one name to `importlib.metadata`, or else to its backport `importlib_metadata`.
std::string without_backport(std::string path) {
  constexpr std::string_view kBackport = "importlib_";
  if (path.starts_with(kBackport)) path[kBackport.size() - 1] = '.';
  return path;
}

}  // namespace

bool is_guarded_against(Node node, std::initializer_list<std::string_view> exceptions) {
  for (; node && !node.is(Syntax::Function, Syntax::Lambda); node = node.parent()) {
    if (node.field() != Field::Body) continue;
    const Node statement = node.parent();
    const Node head = statement.first_child();
    if (statement.is(Syntax::Compound) && contains(head.text(), "suppress(") && names_any(head, exceptions))
      return true;
    if (!statement.is(Syntax::Try)) continue;
    for (const Node clause : statement.children()) {
      if (clause.is(Syntax::Except) && handles(clause, exceptions)) return true;
    }
  }
  return false;
}

bool is_optional_import(Node node, bool module_is_missing) {
  return is_guarded_against(node, {"ImportError", "Exception", "BaseException"}) ||
         (module_is_missing && is_guarded_against(node, {"ModuleNotFoundError"}));
}

Node ExternalChain::node_for(std::string_view prefix) const {
  Node node = top;
  for (std::string_view name = path; name.size() > prefix.size() && node != entry; name = parent_of(name)) {
    node = node.first_child();
  }
  return node;
}

std::string Names::external_path(Node expression) {
  Referent referent = resolve(expression);
  return referent.kind == Kind::External ? std::move(referent.path) : "";
}

std::optional<ExternalChain> Names::chain_from(Node root) {
  const auto extends = [](Node node) { return node.parent().is(Syntax::Attribute); };
  Referent referent = resolve(root);
  Node node = root;
  while (referent.kind == Kind::Local && extends(node)) {
    node = node.parent();
    referent = member(std::move(referent), node.child(Field::Attribute).text());
  }
  if (referent.kind != Kind::External) return std::nullopt;
  ExternalChain chain{root, node, node, referent.path, referent.path.size(), referent.is_optional};
  while (extends(chain.top)) {
    chain.top = chain.top.parent();
    chain.path.append(".").append(chain.top.child(Field::Attribute).text());
  }
  return chain;
}

Referent Names::resolve(const Module& module, Node expression) {
  Node node = expression;
  while (node.is(Syntax::Attribute)) node = node.first_child();
  const Symbol* symbol = module.scopes.referenced_by(node);
  if (symbol == nullptr) return {};
  Referent referent = resolve(module, *symbol);
  while (node != expression && referent.kind != Kind::Unknown) {
    node = node.parent();
    referent = member(std::move(referent), node.child(Field::Attribute).text());
  }
  return referent;
}

Referent Names::resolve(const Module& module, const Symbol& symbol) {
  if (depth_ == kMaxDepth) return {};
  // The entry reads Unknown while it is being worked out, which ends import cycles.
  if (const auto [entry, added] = cache_.try_emplace(&symbol); !added) return entry->second;
  ++depth_;
  Referent referent;
  if (symbol.bindings.empty()) {
    std::unordered_set<const Module*> seen;
    referent =
        through_stars(module, symbol.name, seen).value_or(Referent{Kind::External, concat({"builtins.", symbol.name})});
  } else {
    referent = resolve_bindings(module, symbol);
  }
  --depth_;
  return cache_[&symbol] = referent;
}

Referent Names::resolve_bindings(const Module& module, const Symbol& symbol) {
  std::optional<Referent> agreed;
  bool is_optional = false;
  for (const Binding& binding : symbol.bindings) {
    Referent referent;
    if (binding.form == Binding::Form::Import) {
      const ImportItem& item = module.scopes.imports()[binding.import];
      referent = resolve_import(module, item);
      is_optional |= referent.is_optional || is_optional_import(item.node, true);
    } else if (binding.form == Binding::Form::Definition) {
      referent.kind = Kind::Definition;
    } else if (binding.form == Binding::Form::Value && binding.value.is(Syntax::None)) {
      is_optional = true;
      continue;
    } else if (binding.form == Binding::Form::Value && binding.value.is(Syntax::Identifier, Syntax::Attribute)) {
      // Only aliases of modules are followed: any other value was accounted for where it was read.
      referent = resolve(module, binding.value);
      if (referent.kind == Kind::External && !rules_.runtime_modules.contains(referent.path)) return {};
    }
    if (referent.kind == Kind::Unknown) return {};
    if (agreed && (agreed->kind != referent.kind || without_backport(agreed->path) != without_backport(referent.path)))
      return {};
    agreed = std::move(referent);
  }
  if (!agreed) return {};
  agreed->is_optional = is_optional;
  return *agreed;
}

// Only files are looked at, never variables, so this cannot lead back into a chain of star imports.
Referent Names::find_module(const Module& importer, uint32_t level, std::string_view name) const {
  std::string key;
  if (level > 0) {
    std::string_view folder = importer.path;
    for (; level > 0; --level) folder = parent_of(folder, '/');
    key = folder;
  } else {
    const bool is_redirected = rules_.support(name).level != Support::Level::Foreign;
    const auto top = is_redirected ? std::nullopt : index_.find_top_level(importer, first_part(name));
    if (!top) return {Kind::External, std::string(name)};
    key = parent_of(*top, '/');
  }
  for (const auto part : split(name, '.')) key = join_name(key, part, '/');
  return index_.exists(key) ? Referent{Kind::Local, std::move(key)} : Referent{};
}

Referent Names::resolve_import(const Module& module, const ImportItem& item) {
  // A skipped import gives the real thing, so its uses stay too.
  if (module.skips(item.node)) return {};
  if (item.name.empty()) return find_module(module, 0, item.bound_path());
  return member(find_module(module, item.level, item.module), item.name);
}

const Names::StarSource& Names::star_source(const Module& module, const ImportItem& star) {
  const auto [entry, added] = star_sources_.try_emplace(&star);
  StarSource& source = entry->second;
  if (added && !module.skips(star.node)) {
    source.referent = find_module(module, star.level, star.module);
    if (source.referent.kind == Kind::Local) source.module = index_.module_at(source.referent.path);
  }
  return source;
}

std::optional<Referent> Names::through_stars(const Module& module, std::string_view name,
                                             std::unordered_set<const Module*>& seen) {
  if (module.stars.empty() || depth_ == kMaxDepth || !seen.insert(&module).second) return std::nullopt;
  std::optional<Referent> found;
  bool may_be_shadowed = false;
  ++depth_;
  for (auto star = module.stars.rbegin(); star != module.stars.rend() && !found; ++star) {
    const auto& [source, other] = star_source(module, **star);
    if (other != nullptr) {
      if (other->public_names ? !other->public_names->contains(name) : name.starts_with('_')) continue;
      const Symbol* symbol = other->scopes.module_symbol(name);
      found =
          symbol != nullptr && !symbol->bindings.empty() ? resolve(*other, *symbol) : through_stars(*other, name, seen);
    } else if (source.kind == Kind::External && rules_.runtime_modules.contains(source.path)) {
      const std::string path = join_name(source.path, name);
      if (rules_.runtime_members.contains(path) || rules_.runtime_modules.contains(path))
        found = {Kind::External, path};
    } else {
      may_be_shadowed = true;
    }
  }
  --depth_;
  // A later star from unknown code could replace `tanh`, but hardly `torch`.
  if (found && may_be_shadowed && !rules_.runtime_modules.contains(found->path)) return Referent{};
  return found;
}

Referent Names::member(Referent owner, std::string_view name) {
  if (owner.kind == Kind::External) {
    owner.path.append(".").append(name);
    return owner;
  }
  if (owner.kind != Kind::Local) return {};
  const Module* package = index_.module_at(owner.path);
  const Symbol* variable = package != nullptr ? package->scopes.module_symbol(name) : nullptr;
  std::string submodule = join_name(owner.path, name, '/');
  if (variable != nullptr && !variable->bindings.empty()) {
    if (Referent referent = resolve(*package, *variable); referent.kind != Kind::Unknown) return referent;
  } else if (package != nullptr && !index_.exists(submodule)) {
    std::unordered_set<const Module*> seen;
    return through_stars(*package, name, seen).value_or(Referent{});
  }
  // `from . import sub` in a package leads back to itself, and means the submodule; `from .sub import sub` does not.
  const auto is_other_value = [&](const Binding& binding) {
    return binding.form != Binding::Form::Import || last_part(package->scopes.imports()[binding.import].module) == name;
  };
  if (variable != nullptr && std::any_of(variable->bindings.begin(), variable->bindings.end(), is_other_value))
    return {};
  return index_.exists(submodule) ? Referent{Kind::Local, std::move(submodule)} : Referent{};
}

}  // namespace paddlify
