#include "python/passes.h"

namespace paddlify {
namespace {

// Replaces `node`, a leading part of the chain. False if that would swallow a line break or a comment.
bool replace_chain(FileContext& file, const ExternalChain& chain, Node node, std::string text) {
  if (!is_one_line(node.text())) return false;
  file.importer.absorb(chain.root);
  file.out.replace(node.range(), std::move(text), chain.path);
  return true;
}

// True if `condition` holds a hasattr or getattr probe for `name`.
bool probes_for(FileContext& file, Node condition, std::string_view name) {
  for (uint32_t id = condition.id(); id < condition.end_id(); ++id) {
    const Node call = file.module.tree.node(id);
    if (!call.is(Syntax::Call) || !is_one_of(call.first_child().text(), {"hasattr", "getattr"})) continue;
    const Node owner = call.child(Field::Arguments).first_child();
    const auto attribute = plain_string(owner.next_sibling());
    if (attribute && join_name(file.names.external_path(owner), *attribute) == name) return true;
  }
  return false;
}

// True for `torch.xpu` in `hasattr(torch, "xpu") and torch.xpu.is_available()`.
bool is_behind_probe(FileContext& file, Node node, std::string_view name) {
  for (; node && !node.is(Syntax::Function); node = node.parent()) {
    const Node parent = node.parent();
    if (!parent.is(Syntax::If, Syntax::BooleanOperator, Syntax::Conditional)) continue;
    const Node condition = parent.is(Syntax::Conditional) ? parent.first_child().next_sibling() : parent.first_child();
    if (condition != node && probes_for(file, condition, name)) return true;
  }
  return false;
}

// A placeholder raises when called, which a decorator is at import. These forms wait until the function is called.
void defer_decorator(FileContext& file, const ExternalChain& chain) {
  if (chain.top.parent().is(Syntax::Decorator)) {
    file.out.insert(chain.top.end(), ".decorator", chain.path);
  } else if (call_of(chain.top).parent().is(Syntax::Decorator)) {
    file.out.insert(chain.top.end(), ".decorator_factory", chain.path);
  }
}

void replace_by_placeholder(FileContext& file, const ExternalChain& chain) {
  // An assignment keeps its last attribute, and a chain over several lines keeps all but its first line.
  Node node = is_target(chain.top) ? chain.top.first_child() : chain.top;
  std::string_view name = node == chain.top ? std::string_view(chain.path) : parent_of(chain.path);
  for (; node != chain.entry && !is_one_line(node.text()); node = node.first_child()) name = parent_of(name);
  const auto text = placeholder(file, node, name);
  if (text && replace_chain(file, chain, node, *text)) defer_decorator(file, chain);
}

void rewrite_missing(FileContext& file, const ExternalChain& chain, const Support& support) {
  const std::string message = file.rules.unsupported_message(chain.path);
  if (support.name.size() <= chain.entry_length) {
    // The import was reported, and left a placeholder or a fallback under this name.
    if (file.rules.rules.contains(chain.entry_path())) {
      file.out.manual(code::kUnsupportedArguments, chain.top, chain.path, "no rule fits this use of " + chain.path);
    }
    if (!chain.is_optional) defer_decorator(file, chain);
  } else if (support.name == chain.path && is_target(chain.top)) {
    file.out.report(code::kUnknownAttributeSet, chain.top, chain.path, "the runtime does not read " + chain.path);
  } else if (file.index.is_assigned(support.name)) {
    file.out.count(support.name, Outcome::Runtime);
  } else if (is_guarded_against(chain.top, {"AttributeError"}) || is_behind_probe(file, chain.top, support.name)) {
    file.out.report(code::kGuardedName, chain.top, chain.path, message + "; the fallback will run");
  } else {
    file.out.manual(code::kUnsupportedName, chain.top, chain.path, message);
    // A catch-all handler expects the lookup itself to fail.
    if (!is_guarded_against(chain.top, {"Exception", "BaseException"})) replace_by_placeholder(file, chain);
  }
}

// Reports a keyword that the runtime's function does not take. The call stays, and raises TypeError if reached.
bool has_unknown_keyword(FileContext& file, const ExternalChain& chain, const Support& support) {
  if (support.parameters == nullptr || support.name != chain.path || file.index.is_assigned(chain.path)) return false;
  for (const Node argument : call_of(chain.top).child(Field::Arguments).children()) {
    const auto keyword = argument.first_child().text();
    if (!argument.is(Syntax::Keyword) || file.rules.accepts_keyword(*support.parameters, keyword)) continue;
    const std::string message = concat({chain.path, " does not support the argument '", keyword, "'"});
    if (is_guarded_against(argument, {"TypeError"})) {
      file.out.report(code::kGuardedName, argument, chain.path, message + "; the fallback will run");
      return false;
    }
    file.out.manual(code::kUnsupportedArguments, argument, chain.path, message);
    return true;
  }
  return false;
}

// `torch.Tensor.max` would find Paddle's method of that name.
void rewrite_unbound_method(FileContext& file, const ExternalChain& chain) {
  const MethodRule* method = find_in(file.rules.methods, last_part(chain.path));
  if (method == nullptr || is_target(chain.top) || !is_one_line(chain.top.text())) return;
  if (KindFacts::of_name(file.rules.kinds.types, parent_of(chain.path)) != ValueKind::Tensor) return;
  replace_chain(file, chain, chain.top, join_name(file.importer.use(kRuntimeModule, chain.top), method->function));
}

// No tensor's class is the runtime's Tensor itself, but they compare equal: `type(x) is Tensor` needs `==`.
void rewrite_class_identity(FileContext& file, const ExternalChain& chain) {
  const Node comparison = chain.top.parent();
  if (chain.path != "torch.Tensor" || !comparison.is(Syntax::Comparison)) return;
  const Node left = comparison.first_child();
  if (left.next_sibling() != chain.top) return;
  const bool is_class = left.is(Syntax::Call) ? file.names.external_path(left.first_child()) == "builtins.type"
                                              : left.text().ends_with(".__class__");
  const ByteRange gap{left.end(), chain.top.range().begin};
  const auto comparator = trim(gap.of(file.source()));
  if (is_class && is_one_of(comparator, {"is", "is not"})) {
    file.out.replace(gap, comparator == "is" ? " == " : " != ", chain.path);
  }
}

// In `safetensors.torch.load_file` the variable itself is not redirected, so its import cannot do the swap.
void spell_out_redirect(FileContext& file, const ExternalChain& chain, std::string_view redirect) {
  const Node node = chain.node_for(redirect);
  const std::string target = file.rules.redirected(redirect);
  const auto package = first_part(target);
  if (!replace_chain(file, chain, node, file.importer.use(package, node) + target.substr(package.size()))) {
    file.out.manual(code::kUnsupportedName, node, redirect, concat({"write ", redirect, " on one line to convert it"}));
  }
}

}  // namespace

std::optional<std::string> placeholder(FileContext& file, Node at, std::string_view name) {
  const auto quoted = quote_at(at, name);
  if (!quoted) return std::nullopt;
  return concat({file.importer.use(kRuntimeModule, at), ".unsupported(", *quoted, ")"});
}

void rewrite_api_use(FileContext& file, Node root) {
  const auto chain = file.names.chain_from(root);
  if (!chain) return;
  rewrite_probe(file, *chain);
  rewrite_class_identity(file, *chain);
  if (file.rules.in_place_functions.contains(chain->path)) file.importer.require_marker(root);
  if (const auto* rules = find_in(file.rules.rules, chain->path);
      rules != nullptr && apply_rules(file, *chain, *rules)) {
    return;
  }
  const Support support = file.rules.support(chain->path);
  if (support.level == Support::Level::Foreign) return;
  if (support.level == Support::Level::Missing) {
    rewrite_missing(file, *chain, support);
    return;
  }
  if (support.redirect.size() > chain->entry_length) {
    spell_out_redirect(file, *chain, support.redirect);
  } else {
    rewrite_unbound_method(file, *chain);
  }
  if (has_unknown_keyword(file, *chain, support)) return;
  file.out.count(support.name, file.rules.is_inert(chain->path) ? Outcome::Inert : Outcome::Runtime);
}

}  // namespace paddlify
