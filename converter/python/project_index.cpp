#include "python/project_index.h"

#include <algorithm>

namespace paddlify {
namespace {

// The import that the chain `a.b.c` starts from, extended by its attributes.
std::optional<std::string> imported_path(const Scopes& scopes, Node chain) {
  std::vector<std::string_view> attributes;
  for (; chain.is(Syntax::Attribute); chain = chain.first_child())
    attributes.push_back(chain.child(Field::Attribute).text());
  const Symbol* symbol = scopes.referenced_by(chain);
  if (symbol == nullptr) return std::nullopt;
  const auto import = std::find_if(symbol->bindings.begin(), symbol->bindings.end(),
                                   [](const Binding& binding) { return binding.form == Binding::Form::Import; });
  if (import == symbol->bindings.end()) return std::nullopt;
  std::string path = scopes.imports()[import->import].bound_path();
  for (; !attributes.empty(); attributes.pop_back()) path = join_name(path, attributes.back());
  return path;
}

std::optional<StringSet> literal_all(const Module& module) {
  const Symbol* symbol = module.scopes.module_symbol("__all__");
  if (symbol == nullptr || symbol->bindings.size() != 1) return std::nullopt;
  const Node list = symbol->bindings.front().value;
  if (!list.is(Syntax::List, Syntax::Tuple) || contains(module.tree.source(), "__all__.")) return std::nullopt;
  StringSet names;
  for (const Node item : list.children()) {
    const auto name = plain_string(item);
    if (!name) return std::nullopt;
    names.emplace(*name);
  }
  return names;
}

bool is_in_type_position(Node string) {
  Node node = string.parent();
  while (node.is(Syntax::Tuple, Syntax::List, Syntax::Binary, Syntax::Subscript)) {
    // An alias such as `Union["torch.Tensor", int]` is an annotation in all but syntax.
    if (node.is(Syntax::Subscript) && contains(string.text(), "torch.")) return true;
    node = node.parent();
  }
  return node.is(Syntax::Annotation);
}

// True for a string in an annotation that surely stands for a type, as those in Literal[...] do not.
bool is_quoted_type(Node string) {
  bool is_annotation = false;
  for (Node node = string.parent();
       node.is(Syntax::Tuple, Syntax::List, Syntax::Binary, Syntax::Subscript, Syntax::Annotation, Syntax::GenericType,
               Syntax::TypeArguments, Syntax::Union);
       node = node.parent()) {
    const bool is_generic = node.is(Syntax::Subscript, Syntax::GenericType);
    if (is_generic && is_one_of(last_part(node.first_child().text()), {"Literal", "Annotated"})) return false;
    is_annotation = node.is(Syntax::Annotation) && (node.field() == Field::Type || node.field() == Field::ReturnType);
  }
  return is_annotation && !contains_any(plain_string(string).value_or("'"), "\"'");
}

void note_quoted_type(Module& module, Node string) {
  const ByteRange contents = string_contents(string);
  const auto text = contents.of(module.tree.source());
  for (size_t at = find_word(text, kTorch); at != std::string_view::npos; at = find_word(text, kTorch, at + 1)) {
    const bool reads_variable = !text.substr(0, at).ends_with('.') && text.substr(at + kTorch.size()).starts_with('.');
    if (reads_variable) module.torch_in_annotations.push_back(contents.begin + static_cast<Offset>(at));
  }
}

// `except A, b:` is Python 3.14's tuple of classes, unless `b` is no name that the file knows.
void check_handler(const Module& module, Node clause) {
  const Node second = clause.first_child().next_sibling();
  const Symbol* symbol = module.scopes.referenced_by(second);
  if (symbol != nullptr && symbol->bindings.empty() && lower_case(second.text()) == second.text()) {
    throw_python_2(clause.begin(), "a comma before the name of a caught exception");
  }
}

void note_string(Module& module, Node string) {
  const auto text = string_contents(string).of(module.tree.source());
  if (string.parent().is(Syntax::ExpressionStatement) || !contains(text, kTorch)) return;
  module.torch_strings.push_back(string);
  if (!contains_word(text, kTorch)) return;
  module.mentions_torch_in_string |= is_within(text, kTorch);
  if (is_quoted_type(string)) {
    note_quoted_type(module, string);
  } else {
    module.evaluates_torch |= is_in_type_position(string);
  }
  // mock.patch("pkg.model.torch.load") reaches the variable by its dotted name.
  if (const size_t at = text.find(".torch"); at != std::string_view::npos && is_dotted_name(text)) {
    module.borrows_torch_from.emplace_back(last_part(text.substr(0, at)));
  }
}

void note_attribute(Module& module, Node attribute) {
  if (is_target(attribute)) {
    if (auto path = imported_path(module.scopes, attribute)) module.assigned_attributes.push_back(std::move(*path));
  }
  const Node owner = attribute.first_child();
  if (attribute.child(Field::Attribute).text() != kTorch || is_one_of(owner.text(), {"self", "cls"})) return;
  module.borrows_torch_from.emplace_back(last_part(imported_path(module.scopes, owner).value_or("")));
}

bool uses_builtin(const Module& module, std::string_view name) {
  const Symbol* symbol = module.scopes.module_symbol(name);
  return symbol != nullptr && symbol->bindings.empty();
}

std::string_view short_name(const Module& module) { return last_part(module_key(module.path), '/'); }

// The last name of the module that a `from` import reads.
std::string_view source_name(const Module& module, const ImportItem& item) {
  if (!item.module.empty()) return last_part(item.module);
  std::string_view folder = module.path;
  for (uint32_t level = 0; level < item.level; ++level) folder = parent_of(folder, '/');
  return last_part(folder, '/');
}

}  // namespace

std::string_view module_key(std::string_view path) {
  if (last_part(path, '/') == "__init__.py") return parent_of(path, '/');
  return path.ends_with(".py") ? parent_of(path) : path;
}

Module::Module(std::string location, std::string_view source) : path(std::move(location)), tree(source), scopes(tree) {
  public_names = literal_all(*this);
  for (const ImportItem& item : scopes.imports()) {
    if (item.is_star()) stars.push_back(&item);
    if (item.name == kTorch) borrows_torch_from.emplace_back(source_name(*this, item));
  }
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const Node node = tree.node(id);
    if (node.is(Syntax::String)) note_string(*this, node);
    if (node.is(Syntax::Attribute)) note_attribute(*this, node);
    if (node.is(Syntax::Except)) check_handler(*this, node);
  }
  for (const ByteRange line : tree.layout().skipped) evaluates_torch |= contains_word(line.of(source), kTorch);
  const bool reads_namespace = uses_builtin(*this, "globals") || uses_builtin(*this, "locals") ||
                               uses_builtin(*this, "vars") || scopes.module_symbol("__all__") != nullptr;
  evaluates_torch |=
      uses_builtin(*this, "eval") || uses_builtin(*this, "exec") || (reads_namespace && mentions_torch_in_string);
}

bool Module::is_setup_script() const {
  // Many a project has an ordinary module of this name.
  return last_part(path, '/') == "setup.py" && (imports("setuptools") || imports("distutils") || imports("skbuild"));
}

std::optional<ByteRange> Module::skipped_part_at(Offset offset) const {
  const auto& lines = tree.layout().skipped;
  const auto next =
      std::partition_point(lines.begin(), lines.end(), [&](ByteRange line) { return line.end <= offset; });
  return next != lines.end() && next->contains(offset) ? std::optional(*next) : std::nullopt;
}

bool Module::imports(std::string_view package) const {
  return std::any_of(scopes.imports().begin(), scopes.imports().end(), [&](const ImportItem& item) {
    return item.level == 0 && is_within(item.module, package) && !skips(item.node);
  });
}

ProjectIndex::ProjectIndex(const std::vector<const Module*>& modules, std::vector<std::string> roots,
                           const RuleSet& rules)
    : roots_(std::move(roots)) {
  for (const Module* module : modules) add(*module, rules);
  for (const Module* module : modules) {
    if (module->stars.empty() && !star_sources_.contains(short_name(*module))) continue;
    for (const Symbol& symbol : module->scopes.symbols()) {
      if (symbol.scope.is(Syntax::Module)) star_variables_.emplace(symbol.name);
    }
  }
}

void ProjectIndex::add(const Module& module, const RuleSet& rules) {
  // A package hides a module of the same name.
  if (module.path.ends_with("/__init__.py") || !modules_.contains(module_key(module.path))) {
    modules_[std::string(module_key(module.path))] = &module;
  }
  for (auto folder = parent_of(module.path, '/'); !folder.empty(); folder = parent_of(folder, '/'))
    folders_.emplace(folder);
  assigned_.insert(module.assigned_attributes.begin(), module.assigned_attributes.end());
  torch_lenders_.insert(module.borrows_torch_from.begin(), module.borrows_torch_from.end());
  for (const ImportItem* star : module.stars) star_sources_.emplace(source_name(module, *star));

  // A star importer relies on another module's `torch` unless it surely imports its own.
  const Symbol* torch = module.scopes.module_symbol(kTorch);
  const auto is_certain = [&](const Binding& binding) {
    return binding.form == Binding::Form::Import &&
           module.scopes.imports()[binding.import].statement().parent().is(Syntax::Module);
  };
  const bool needs_torch = torch != nullptr || module.evaluates_torch || !module.torch_in_annotations.empty();
  const bool has_torch = torch != nullptr && std::any_of(torch->bindings.begin(), torch->bindings.end(), is_certain);
  torch_is_borrowed_ |= !module.stars.empty() && needs_torch && !has_torch;
  // The lender may itself have got the name by a star.
  torch_is_borrowed_ |= !module.borrows_torch_from.empty();

  uses_torch_ |= module.mentions_torch_in_string && (uses_builtin(module, "__import__") || module.imports("importlib"));
  for (const ImportItem& item : module.scopes.imports()) {
    if (module.skips(item.node)) continue;
    uses_torch_ = uses_torch_ || (item.level == 0 && (!rules.package_needing_torch(item.path()).empty() ||
                                                      rules.support(item.path()).level != Support::Level::Foreign));
  }
}

std::optional<std::string> ProjectIndex::find_top_level(const Module& importer, std::string_view name) const {
  for (auto folder = parent_of(importer.path, '/'); !folder.empty(); folder = parent_of(folder, '/')) {
    if (auto key = join_name(folder, name, '/'); !modules_.contains(folder) && exists(key)) return key;
  }
  return find_in_roots(name);
}

std::optional<std::string> ProjectIndex::find_in_roots(std::string_view name) const {
  for (const std::string& root : roots_) {
    if (auto key = join_name(root, name, '/'); exists(key)) return key;
  }
  return std::nullopt;
}

bool ProjectIndex::holds_package(const Module& importer, std::string_view name) const {
  const auto key = find_top_level(importer, name);
  return key && module_at(*key) != nullptr;
}

const Module* ProjectIndex::module_at(std::string_view key) const {
  const auto* found = find_in(modules_, key);
  return found == nullptr ? nullptr : *found;
}

bool ProjectIndex::lends_torch(const Module& module) const {
  const auto name = short_name(module);
  return torch_lenders_.contains(name) || torch_lenders_.contains("") ||
         (torch_is_borrowed_ && star_sources_.contains(name) && !module.public_names);
}

bool ProjectIndex::may_clash_by_star(const Module& module, std::string_view name) const {
  return star_variables_.contains(name) && (!module.stars.empty() || star_sources_.contains(short_name(module)));
}

bool ProjectIndex::is_assigned(std::string_view name) const {
  while (!name.empty() && !assigned_.contains(name)) name = parent_of(name);
  return !name.empty();
}

}  // namespace paddlify
