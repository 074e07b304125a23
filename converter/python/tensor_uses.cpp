#include <algorithm>

#include "python/passes.h"

namespace paddlify {
namespace {

std::string method_name(std::string_view name) { return concat({"torch.Tensor.", name}); }

bool could_be_torch_call(FileContext& file, const MethodRule& rule, Node call) {
  if (call.child(Field::Arguments).is(Syntax::Generator)) return false;
  const auto arguments = file.kinds.arguments_of(call);
  size_t positional = 0;
  for (const Argument& argument : arguments) {
    if (!argument.keyword.empty() || argument.text.starts_with("**")) continue;
    positional += argument.form == Argument::Form::Unpacked ? rule.min_positional : 1;
  }
  return positional >= rule.min_positional &&
         std::any_of(rule.signatures.begin(), rule.signatures.end(), [&](const Signature& signature) {
           return signature.may_accept(arguments, file.rules.keyword_aliases);
         });
}

// Turns the text from the receiver up to `end` into `rt.function(receiver` and `separator`.
// Only tokens are touched, so comments and line breaks in a chain stay where they are.
void pass_receiver(FileContext& file, Node attribute, std::string_view function, const std::string& separator,
                   Offset end) {
  const auto source = file.source();
  const Node receiver = attribute.first_child();
  const Node name = attribute.child(Field::Attribute);
  const std::string rule = method_name(name.text());
  const bool follows_keyword = receiver.begin() > 0 && is_word_char(source[receiver.begin() - 1]);
  std::string opening =
      concat({follows_keyword ? " " : "", file.importer.use(kRuntimeModule, attribute), ".", function});

  // `(a + b).max()` lends its parentheses to the new call.
  const bool reuses_parentheses = receiver.is(Syntax::Parenthesized) && !receiver.first_child().is(Syntax::Yield);
  file.out.insert(receiver.begin(), reuses_parentheses ? opening : opening + "(", rule);
  const Offset receiver_end = reuses_parentheses ? receiver.end() - 1 : receiver.end();
  if (is_one_line(ByteRange{receiver.end(), end}.of(source))) {
    file.out.replace({receiver_end, end}, separator, rule);
    return;
  }
  const Offset dot = next_token(source, receiver.end());
  if (separator.starts_with(',') || reuses_parentheses) {
    file.out.replace({receiver_end, receiver.end()}, separator.substr(0, 1), rule);
  }
  file.out.replace({dot, dot + 1}, "", rule);
  file.out.replace(name.range(), std::string(trim(std::string_view(separator).substr(separator.empty() ? 0 : 1))),
                   rule);
  if (end > name.end()) file.out.replace({end - 1, end}, "", rule);
}

void rewrite_method(FileContext& file, Node attribute, std::string_view name, const MethodRule& rule) {
  const ValueKind receiver = file.kinds.of(attribute.first_child());
  // A function of a torch module or class is no method call.
  if (!may_be_tensor(receiver) ||
      file.rules.support(file.names.external_path(attribute)).level != Support::Level::Foreign) {
    return;
  }
  if (const Node call = call_of(attribute)) {
    if (!could_be_torch_call(file, rule, call)) return;
    const Node arguments = call.child(Field::Arguments);
    const bool breaks_line = contains_any(arguments.text().substr(1, 1), " \r\n");
    const char* separator = breaks_line ? "," : ", ";
    pass_receiver(file, attribute, rule.function, arguments.first_child() ? separator : "", arguments.begin() + 1);
  } else {
    const auto quoted = quote_at(attribute, name);
    if (receiver != ValueKind::Tensor || is_target(attribute) || !quoted) return;
    pass_receiver(file, attribute, "bound", concat({", ", *quoted, ")"}), attribute.end());
  }
  file.out.count(method_name(name), Outcome::Runtime);
}

bool is_unpacked(Node value) {
  const Node parent = value.parent();
  return parent.is(Syntax::Splat) || (parent.is(Syntax::Assignment) && parent.first_child().is(Syntax::TargetList) &&
                                      !parent.parent().is(Syntax::Assignment));
}

// True where Paddle's list of sizes does as well as torch's tuple.
bool is_list_enough(FileContext& file, Node shape) {
  const Node parent = shape.parent();
  if (parent.is(Syntax::Subscript) && parent.first_child() == shape) {
    const Node index = shape.next_sibling();
    return index.is(Syntax::Slice) ? is_unpacked(parent) : file.kinds.of(index) == ValueKind::Plain;
  }
  return is_unpacked(shape) ||
         (parent.is(Syntax::Arguments) && file.names.external_path(parent.parent().first_child()) == "builtins.len");
}

// True where a dtype may be turned into text, which programs parse. An `isinstance` test precedes that for a variable.
bool may_be_printed(FileContext& file, Node dtype) {
  const Node parent = dtype.parent();
  if (!parent.is(Syntax::Arguments)) return parent.is(Syntax::Interpolation);
  const auto callee = file.names.external_path(parent.parent().first_child());
  return callee == "builtins.str" || callee == "builtins.repr" || callee == "builtins.print" ||
         callee == "builtins.isinstance";
}

void report_missing_method(FileContext& file, Node attribute, const std::string& method) {
  const Node name = attribute.child(Field::Attribute);
  const std::string message = file.rules.unsupported_message(method);
  if (file.kinds.is_surely_tensor(attribute.first_child())) {
    file.out.manual(code::kUnsupportedMethod, name, method, message);
  } else {
    file.out.report(code::kAnnotatedMethod, name, method, message + "; an annotation says that this is a tensor");
  }
}

void rewrite_attribute(FileContext& file, Node attribute) {
  const auto name = attribute.child(Field::Attribute).text();
  const Node receiver = attribute.first_child();
  if (const MethodRule* rule = find_in(file.rules.methods, name)) {
    rewrite_method(file, attribute, name, *rule);
  } else if (name == "numpy" || (name == "shape" && !is_list_enough(file, attribute))) {
    if (!is_target(attribute) && may_be_tensor(file.kinds.of(receiver))) file.importer.require_marker(attribute);
  } else if (name.ends_with("dtype") && may_be_printed(file, attribute)) {
    file.importer.require_marker(attribute);
  } else if (call_of(attribute) && !file.rules.tensor_members.empty() && !file.rules.tensor_members.contains(name) &&
             file.kinds.of(receiver) == ValueKind::Tensor && !file.index.is_assigned(method_name(name))) {
    report_missing_method(file, attribute, method_name(name));
  }
}

}  // namespace

void rewrite_tensor_use(FileContext& file, Node node) {
  if (node.is(Syntax::Attribute)) {
    rewrite_attribute(file, node);
  } else if (node.is(Syntax::Identifier)) {
    if (node.text().ends_with("dtype") && may_be_printed(file, node)) file.importer.require_marker(node);
  } else if (node.is(Syntax::AugmentedAssignment)) {
    // No tensor can have text added to it.
    const bool adds_text = file.kinds.of(node.child(Field::Right)) == ValueKind::Text;
    if (!adds_text && may_be_tensor(file.kinds.of(node.first_child()))) file.importer.require_marker(node);
  }
}

}  // namespace paddlify
