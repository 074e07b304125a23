#include "python/scopes.h"

#include <algorithm>

#include "text/strings.h"

namespace paddlify {
namespace {

using Form = Binding::Form;
constexpr uint32_t kModuleScope = 1;

bool is_first_child(Node node) { return node.parent().id() + 1 == node.id(); }

// The function or lambda that has `name` as a parameter, and how it is bound.
std::optional<std::pair<Node, Binding>> as_parameter(Node name) {
  const bool packed = name.parent().is(Syntax::Splat, Syntax::DictSplat);
  Node whole = packed ? name.parent() : name;
  if (whole.parent().is(Syntax::Parameter) && is_first_child(whole)) whole = whole.parent();
  if (!whole.parent().is(Syntax::Parameters)) return std::nullopt;
  const Node function = whole.parent().parent();
  const Node definition = function.parent().is(Syntax::Decorated) ? function.parent() : function;
  const Node owner = definition.parent().parent();
  if (packed) return {{function, {Form::Packed, name.absent(), name.absent()}}};
  // A function in a class body may be static or a plain helper, so the name has to agree too.
  const auto decorators = definition.text().substr(0, function.begin() - definition.begin());
  if (is_first_child(whole) && owner.is(Syntax::Class) && is_one_of(name.text(), {"self", "cls"}) &&
      !contains_word(decorators, "staticmethod")) {
    return {{function, {Form::Receiver, owner, name.absent()}}};
  }
  return {{function, {Form::Value, name.absent(), whole.child(Field::Type)}}};
}

Binding target_binding(Node name) {
  const Node parent = name.parent();
  const Node right = parent.child(Field::Right);
  if (parent.is(Syntax::Assignment)) return {Form::Value, right, parent.child(Field::Type)};
  if (parent.is(Syntax::AugmentedAssignment)) return {Form::Augmented, right, name.absent()};
  if (parent.is(Syntax::For, Syntax::ForClause)) return {Form::Element, right, name.absent()};
  if (parent.is(Syntax::Splat)) return {Form::Packed, name.absent(), name.absent()};
  if (parent.is(Syntax::TargetList) && parent.parent().is(Syntax::Assignment)) {
    return {Form::Element, parent.parent().child(Field::Right), name.absent()};
  }
  return {Form::Opaque, name.absent(), name.absent()};
}

}  // namespace

class Scopes::Builder {
 public:
  Builder(const SyntaxTree& tree, Scopes& out) : tree_(tree), out_(out), scope_of_(tree.size(), kModuleScope) {}

  void run() {
    out_.symbol_of_.resize(tree_.size());
    for (uint32_t id = 2; id < tree_.size(); ++id) {
      const Node node = tree_.node(id);
      scope_of_[id] = enclosing_scope(node);
      if (node.is(Syntax::Identifier)) {
        identifier(node);
      } else if (node.is(Syntax::Import, Syntax::ImportFrom)) {
        import_statement(node);
        id = node.end_id() - 1;
      }
    }
    // The variable that `nonlocal` names may be bound further down, so these waited.
    for (const auto& [key, binding] : nonlocal_bindings_)
      add(lookup(key.scope, key.name), binding).is_redeclared = true;
    for (const uint32_t id : references_) out_.symbol_of_[id] = lookup(scope_of_[id], tree_.node(id).text()) + 1;
  }

 private:
  // A scope is known by the id of the node that opens it.
  uint32_t enclosing_scope(Node node) const {
    const Node parent = node.parent();
    if (parent.is(Syntax::Comprehension, Syntax::Generator)) return parent.id();
    if (node.field() == Field::Body && parent.is(Syntax::Function, Syntax::Lambda, Syntax::Class)) return parent.id();
    // A comprehension's first iterable is evaluated outside it.
    if (node.field() == Field::Right && parent.is(Syntax::ForClause) &&
        parent.parent().first_child().next_sibling() == parent) {
      return scope_of_[parent.parent().id()];
    }
    return scope_of_[parent.id()];
  }

  uint32_t declare(uint32_t scope, std::string_view name) {
    const auto [entry, added] = index_.try_emplace({scope, name}, static_cast<uint32_t>(out_.symbols_.size()));
    if (added) {
      out_.symbols_.push_back({name, tree_.node(scope)});
      if (scope == kModuleScope) out_.module_symbols_.emplace(name, entry->second);
    }
    return entry->second;
  }

  Symbol& add(uint32_t symbol, const Binding& binding) {
    out_.symbols_[symbol].bindings.push_back(binding);
    if (binding.form == Form::Import) out_.symbol_of_[out_.imports_[binding.import].node.id()] = symbol + 1;
    return out_.symbols_[symbol];
  }

  bool is_nonlocal(const Key& key) const {
    return std::find(nonlocals_.begin(), nonlocals_.end(), key) != nonlocals_.end();
  }

  void bind(uint32_t scope, std::string_view name, const Binding& binding) {
    if (is_nonlocal({scope, name})) {
      nonlocal_bindings_.emplace_back(Key{scope, name}, binding);
    } else {
      add(declare(scope, name), binding);
    }
  }

  uint32_t lookup(uint32_t innermost, std::string_view name) {
    for (uint32_t scope = innermost; scope != kModuleScope; scope = scope_of_[scope]) {
      // Functions inside a class do not see its names.
      if (scope != innermost && tree_.node(scope).is(Syntax::Class)) continue;
      if (const auto found = index_.find({scope, name}); found != index_.end()) return found->second;
    }
    return declare(kModuleScope, name);
  }

  void import_statement(Node statement) {
    const Node source = statement.child(Field::ModuleName);
    uint32_t level = 0;
    Node module = source;
    if (source.is(Syntax::RelativeImport)) {
      module = source.first_child();
      const auto dots = source.text().substr(0, (module ? module.begin() : source.end()) - source.begin());
      level = static_cast<uint32_t>(std::count(dots.begin(), dots.end(), '.'));
    }
    for (const Node node : statement.children()) {
      if (node == source) continue;
      const Node name = node.is(Syntax::AliasedImport) ? node.first_child() : node;
      const Node variable = node.is(Syntax::AliasedImport) ? node.child(Field::Alias) : name.first_child();
      out_.imports_.push_back(
          {node, level, dotted_text(source ? module : name), source ? name.text() : "", variable.text()});
      if (!variable) continue;
      const auto index = static_cast<uint32_t>(out_.imports_.size() - 1);
      bind(scope_of_[statement.id()], variable.text(), {Form::Import, node.absent(), node.absent(), index});
    }
  }

  // Only patterns of a match statement reach here with these parents.
  void pattern_name(Node node, uint32_t scope) {
    const Node parent = node.parent();
    if (parent.is(Syntax::KeywordPattern) || (parent.is(Syntax::DottedName) && !is_first_child(node))) return;
    if (parent.is(Syntax::DottedName) && (node.next_sibling() || parent.parent().is(Syntax::ClassPattern))) {
      references_.push_back(node.id());
    } else {
      bind(scope, node.text(), {Form::Opaque, node.absent(), node.absent()});
    }
  }

  void identifier(Node node) {
    const Node parent = node.parent();
    const auto name = node.text();
    uint32_t scope = scope_of_[node.id()];
    if (node.field() == Field::Attribute || (parent.is(Syntax::Keyword) && node.field() == Field::Name)) return;
    if (parent.is(Syntax::DottedName, Syntax::KeywordPattern, Syntax::SplatPattern) ||
        (parent.is(Syntax::AsPattern) && !is_first_child(node))) {
      pattern_name(node, scope);
    } else if (parent.is(Syntax::Global)) {
      const uint32_t symbol = declare(kModuleScope, name);
      out_.symbols_[symbol].is_redeclared = true;
      index_[{scope, name}] = symbol;
    } else if (parent.is(Syntax::Nonlocal)) {
      nonlocals_.push_back({scope, name});
      bind(scope, name, {Form::Opaque, node.absent(), node.absent()});
    } else if (parent.is(Syntax::Function, Syntax::Class) && node.field() == Field::Name) {
      // A decorator can put anything under the name.
      const Form form = parent.parent().is(Syntax::Decorated) ? Form::Opaque : Form::Definition;
      bind(scope, name, {form, parent, node.absent()});
    } else if (parent.is(Syntax::NamedExpression) && node.field() == Field::Name) {
      while (tree_.node(scope).is(Syntax::Comprehension, Syntax::Generator)) scope = scope_of_[scope];
      bind(scope, name, {Form::Opaque, node.absent(), node.absent()});
    } else if (const auto parameter = as_parameter(node)) {
      bind(parameter->first.id(), name, parameter->second);
    } else if (is_target(node)) {
      target(node, scope);
    } else {
      references_.push_back(node.id());
    }
  }

  void target(Node node, uint32_t scope) {
    if (node.parent().is(Syntax::Delete) || node.parent().parent().is(Syntax::Delete)) {
      if (!is_nonlocal({scope, node.text()})) out_.symbols_[declare(scope, node.text())].is_redeclared = true;
      return;
    }
    bind(scope, node.text(), target_binding(node));
    if (node.parent().is(Syntax::AugmentedAssignment)) references_.push_back(node.id());
  }

  const SyntaxTree& tree_;
  Scopes& out_;
  std::vector<uint32_t> scope_of_;
  std::unordered_map<Key, uint32_t, KeyHash> index_;
  std::vector<Key> nonlocals_;
  std::vector<std::pair<Key, Binding>> nonlocal_bindings_;
  std::vector<uint32_t> references_;
};

Scopes::Scopes(const SyntaxTree& tree) { Builder(tree, *this).run(); }

const Symbol* Scopes::referenced_by(Node node) const {
  const uint32_t index = symbol_of_[node.id()];
  return index != 0 && node.is(Syntax::Identifier) ? &symbols_[index - 1] : nullptr;
}

const Symbol* Scopes::bound_by(const ImportItem& item) const {
  const uint32_t index = symbol_of_[item.node.id()];
  return index != 0 ? &symbols_[index - 1] : nullptr;
}

const Symbol* Scopes::module_symbol(std::string_view name) const {
  const auto found = module_symbols_.find(name);
  return found == module_symbols_.end() ? nullptr : &symbols_[found->second];
}

std::string ImportItem::path() const { return is_star() ? module : join_name(module, name); }

std::string ImportItem::bound_path() const {
  return name.empty() && !is_aliased() ? std::string(first_part(module)) : path();
}

std::string dotted_text(Node name) {
  std::string text;
  for (const Node part : name.children()) text = join_name(text, part.text());
  return text;
}

}  // namespace paddlify
