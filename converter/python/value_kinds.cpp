#include "python/value_kinds.h"

#include <algorithm>

namespace paddlify {
namespace {

using enum ValueKind;
constexpr int kDeepestInference = 48;

bool is_simple(ValueKind kind) { return kind == Text || kind == Plain; }

// The kind of a value that is one of two.
ValueKind either(ValueKind a, ValueKind b) {
  if (a == b) return a;
  if (may_be_tensor(a) || may_be_tensor(b)) return Unknown;
  return is_simple(a) && is_simple(b) ? Plain : Object;
}

ValueKind arithmetic(ValueKind left, ValueKind right) {
  if (left == Text) return Text;
  if (left == Tensor || right == Tensor) return Tensor;
  return is_simple(left) && is_simple(right) ? Plain : Unknown;
}

ValueKind element_of(ValueKind container) { return container == Object ? Unknown : container; }

ValueKind lookup(const StringMap<ValueKind>& facts, std::string_view name) {
  const ValueKind* kind = find_in(facts, name);
  return kind == nullptr ? Unknown : *kind;
}

Argument::Form form_of(Node value) {
  const Node number = value.is(Syntax::Unary) && value.text().starts_with('-') ? value.first_child() : value;
  if (number.is(Syntax::Integer, Syntax::Float) || value.is(Syntax::Boolean, Syntax::None) || plain_string(value)) {
    return Argument::Form::Literal;
  }
  // A copy of `torch` would miss its renaming.
  if (value.is(Syntax::Identifier) && value.text() != kTorch) return Argument::Form::Name;
  if (value.is(Syntax::Identifier, Syntax::Attribute, Syntax::Call, Syntax::Subscript, Syntax::Parenthesized,
               Syntax::Tuple, Syntax::List)) {
    return Argument::Form::Primary;
  }
  return Argument::Form::Compound;
}

}  // namespace

ValueKind ValueKinds::of(Node expression) {
  if (depth_ >= kDeepestInference) return Unknown;
  ++depth_;
  const ValueKind kind = infer(expression);
  --depth_;
  return kind;
}

bool ValueKinds::is_surely_tensor(Node expression) const {
  ValueKinds sceptic(module_, names_, rules_);
  sceptic.reads_annotations_ = false;
  return sceptic.of(expression) == Tensor;
}

ValueKind ValueKinds::infer(Node expression) {
  const Node first = expression.first_child();
  switch (expression.kind()) {
    case Syntax::String:
    case Syntax::ConcatenatedString:
      return Text;
    case Syntax::Integer:
    case Syntax::Float:
    case Syntax::Boolean:
    case Syntax::Not:
      return Plain;
    case Syntax::Tuple:
    case Syntax::List:
    case Syntax::Collection:
    case Syntax::Comprehension:
    case Syntax::Generator:
    case Syntax::Lambda:
      return Object;
    case Syntax::Identifier:
      return of_variable(expression);
    case Syntax::Attribute:
      return of_attribute(expression);
    case Syntax::Call:
      return of_call(expression);
    case Syntax::Parenthesized:
      return of(first);
    case Syntax::Assignment:
      return of(expression.child(Field::Right));
    case Syntax::Subscript:
    case Syntax::Unary:
      return element_of(of(first));
    case Syntax::Binary:
      return arithmetic(of(first), of(first.next_sibling()));
    case Syntax::BooleanOperator:
      return either(of(first), of(first.next_sibling()));
    case Syntax::Conditional:
      return either(of(first), of(first.next_sibling().next_sibling()));
    default:
      return Unknown;
  }
}

ValueKind ValueKinds::of_external(const std::string& path) {
  return rules_.runtime_modules.contains(path) ? Object : KindFacts::of_name(rules_.kinds.values, path);
}

ValueKind ValueKinds::of_variable(Node name) {
  const Symbol* symbol = module_.scopes.referenced_by(name);
  if (symbol == nullptr) return Unknown;
  // The entry reads Unknown while it is being worked out, which ends cycles.
  if (const auto [entry, added] = cache_.try_emplace(symbol, Unknown); !added) return entry->second;
  const Referent referent = names_.resolve(name);
  if (referent.kind == Referent::Kind::Local || referent.kind == Referent::Kind::Definition)
    return cache_[symbol] = Object;
  if (referent.kind == Referent::Kind::External && of_external(referent.path) != Unknown) {
    return cache_[symbol] = of_external(referent.path);
  }
  // In a class body, a name that is not bound yet reads the global one.
  if (symbol->scope.is(Syntax::Class)) return Unknown;

  std::optional<ValueKind> kind;
  for (const Binding& binding : symbol->bindings) {
    const bool says_nothing =
        binding.form == Binding::Form::Augmented ||
        (binding.form == Binding::Form::Value && binding.value.is(Syntax::None) && !binding.annotation);
    if (!says_nothing && kind != Unknown) kind = kind ? either(*kind, of_binding(binding)) : of_binding(binding);
  }
  // `total = 0` stops being a number at `total += loss`. Lists, strings and tensors keep their kind.
  for (const Binding& binding : symbol->bindings) {
    if (binding.form == Binding::Form::Augmented && kind == Plain && !is_simple(of(binding.value))) kind = Unknown;
  }
  const bool is_counter = std::any_of(symbol->bindings.begin(), symbol->bindings.end(), [&](const Binding& binding) {
    return binding.form == Binding::Form::Augmented && kind == Object && may_be_tensor(of(binding.value));
  });
  // Object also stands for "a number or a list", so it too can become a tensor.
  return cache_[symbol] = is_counter ? Unknown : kind.value_or(Unknown);
}

ValueKind ValueKinds::of_binding(const Binding& binding) {
  switch (binding.form) {
    case Binding::Form::Import:
      return module_.scopes.imports()[binding.import].name.empty() ? Object : Unknown;
    case Binding::Form::Value: {
      const ValueKind declared = reads_annotations_ ? of_annotation(binding.annotation) : Unknown;
      // `total: float = x.sum()` is a common fib, so a value that may be a tensor wins over a number's annotation.
      if (declared == Unknown || (declared == Plain && binding.value)) return of(binding.value);
      return declared;
    }
    case Binding::Form::Element:
      return element_of(of(binding.value));
    case Binding::Form::Receiver:
      return may_derive_from_tensor(binding.value, 0) ? Unknown : Object;
    case Binding::Form::Definition:
    case Binding::Form::Packed:
      return Object;
    default:
      return Unknown;
  }
}

// A base that cannot be traced counts, unless it comes from outside both the project and torch.
bool ValueKinds::may_derive_from_tensor(Node definition, int depth) {
  if (depth == kDeepestInference) return true;
  for (Node base : definition.child(Field::Superclasses).children()) {
    if (base.is(Syntax::Keyword)) continue;
    if (base.is(Syntax::Subscript)) base = base.first_child();
    const Symbol* symbol = module_.scopes.referenced_by(base);
    if (symbol != nullptr && symbol->bindings.size() == 1 && symbol->bindings.front().value.is(Syntax::Class)) {
      const Node local = symbol->bindings.front().value;
      if (local.end() > definition.begin() || may_derive_from_tensor(local, depth + 1)) return true;
      continue;
    }
    const std::string path = names_.external_path(base);
    if (path.starts_with("builtins.") && !module_.stars.empty()) return true;
    if (path.empty() || lookup(rules_.kinds.types, path) == Tensor || contains(last_part(path), "Tensor")) return true;
  }
  return false;
}

ValueKind ValueKinds::of_annotation(Node annotation) {
  for (int unwrapped = 0; unwrapped < kDeepestInference; ++unwrapped) {
    const Node first = annotation.first_child();
    const bool is_or_none = annotation.is(Syntax::Binary) && first.next_sibling().is(Syntax::None);
    if (is_or_none || annotation.is(Syntax::Annotation, Syntax::TypeArguments)) {
      annotation = first;
    } else if (annotation.is(Syntax::GenericType, Syntax::Subscript)) {
      annotation = names_.external_path(first) == "typing.Optional" ? first.next_sibling() : first;
    } else {
      return lookup(rules_.kinds.types, names_.external_path(annotation));
    }
  }
  return Unknown;
}

ValueKind ValueKinds::of_attribute(Node attribute) {
  const Referent referent = names_.resolve(attribute);
  if (referent.kind == Referent::Kind::Local || referent.kind == Referent::Kind::Definition) return Object;
  const auto name = attribute.child(Field::Attribute).text();
  if (referent.kind == Referent::Kind::External) return of_external(referent.path);
  const ValueKind owner = of(attribute.first_child());
  if (owner == Tensor) return lookup(rules_.kinds.tensor_attributes, name);
  return is_simple(owner) ? Plain : Unknown;
}

ValueKind ValueKinds::of_call(Node call) {
  const Node function = call.first_child();
  const std::string path = names_.external_path(function);
  if (const ValueKind kind = KindFacts::of_name(rules_.kinds.calls, path); kind != Unknown) return kind;
  if (!function.is(Syntax::Attribute)) return Unknown;
  const auto name = function.child(Field::Attribute).text();
  if (const ValueKind kind = lookup(rules_.kinds.methods, name); kind != Unknown) return kind;
  const ValueKind receiver = of(function.first_child());
  if (receiver == Tensor) return lookup(rules_.kinds.tensor_methods, name);
  return is_simple(receiver) && path.empty() ? Plain : Unknown;
}

std::vector<Argument> ValueKinds::arguments_of(Node call) {
  const Node list = call.child(Field::Arguments);
  // A lone generator shares the call's parentheses, so it cannot be moved like an argument.
  if (list.is(Syntax::Generator)) return {{Argument::Form::Unpacked, "", list.text(), list.range()}};
  std::vector<Argument> arguments;
  for (const Node node : list.children()) {
    const bool has_keyword = node.is(Syntax::Keyword);
    const Node value = has_keyword ? node.child(Field::Value) : node;
    arguments.push_back({node.text().starts_with('*') ? Argument::Form::Unpacked : form_of(value),
                         has_keyword ? node.first_child().text() : "", value.text(), value.range(), of(value) == Text});
  }
  return arguments;
}

}  // namespace paddlify
