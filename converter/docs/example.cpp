#include "docs/entry.h"
#include "python/translate.h"

namespace paddlify {
namespace {

std::string required_arguments(std::string_view signature) {
  std::string text;
  for (const Declared& parameter : declared_parameters(signature)) {
    if (!parameter.is_required) continue;
    text += concat({text.empty() ? "" : ", ", parameter.name});
    if (parameter.is_keyword_only) text += concat({"=", parameter.name});
  }
  return text;
}

std::string use_from_signature(const Catalog& catalog, std::string_view name) {
  const Api& api = catalog.api(name);
  const auto owner = parent_of(name);
  std::string text(name);
  if (owner == kTensorClass) {
    text = join_name("x", last_part(name));
  } else if (catalog.api(owner).kind == "class") {
    text = join_name(lower_case(last_part(owner)), last_part(name));
  }
  if (!api.signatures.empty()) return concat({text, "(", required_arguments(api.signatures.front()), ")\n"});
  return text + (is_one_of(api.kind, {"function", "method"}) ? "(...)\n" : "\n");
}

std::string rule_examples(const Catalog& catalog, std::string_view name) {
  std::string text;
  const auto add = [&](const Documentation& documentation) {
    for (const std::string& example : documentation.examples) text += concat({trim(example), "\n"});
  };
  if (const auto* rules = find_in(catalog.rules().rules, name)) {
    for (const Rule& rule : *rules) add(rule.documentation);
  }
  if (const MethodRule* method = catalog.method_rule(name)) add(method->documentation);
  for (const Documentation& each : catalog.notes(name)) add(each);
  return text;
}

// What an example may take for granted; see docs/rules.md.
std::string preamble(std::string_view name, std::string_view body) {
  const auto uses = [&](std::string_view variable) {
    const std::string start = concat({variable, "."});
    for (size_t at = body.find(start); at != std::string_view::npos; at = body.find(start, at + 1)) {
      if (at == 0 || (!is_word_char(body[at - 1]) && body[at - 1] != '.')) return true;
    }
    return false;
  };
  std::string text = "import torch\n";
  if (!is_within(name, kTorch) && contains(name, ".") && uses(first_part(name))) {
    text = concat({"import ", parent_of(name), "\n", text});
  }
  if (uses("F")) text += "import torch.nn.functional as F\n";
  if (uses("nn")) text += "from torch import nn\n";
  return parent_of(name) == kTensorClass ? text + "x = torch.ones(3, 3)\n" : text;
}

std::string import_of(std::string_view name) {
  if (!contains(name, ".")) return concat({"import ", name, "\n"});
  return concat({"from ", parent_of(name), " import ", last_part(name), "\n"});
}

std::string converted(const std::string& source, const RuleSet& rules) {
  const Module module("project/example.py", source);
  const ProjectIndex index({&module}, {"project"}, rules);
  Translation translation = translate(module, index, rules);
  return apply_edits(source, translation.edits);
}

}  // namespace

std::vector<Declared> declared_parameters(std::string_view signature) {
  std::vector<Declared> parameters;
  if (!signature.starts_with('(') || !signature.ends_with(')')) return parameters;
  bool after_star = false;
  for (const auto text : split_parameters(signature.substr(1, signature.size() - 2))) {
    if (text == "/") {
      for (Declared& earlier : parameters) earlier.takes_keyword = false;
    } else if (text.starts_with('*')) {
      after_star = true;
      if (text != "*") parameters.push_back({text, !text.starts_with("**")});
    } else {
      parameters.push_back({trim(first_part(first_part(text, '='), ':')), !contains(text, "="), after_star, true});
    }
  }
  return parameters;
}

Example example_of(const Catalog& catalog, std::string_view name) {
  std::string body = rule_examples(catalog, name);
  if (body.empty() && is_within(name, kTorch)) body = use_from_signature(catalog, name);
  const std::string source = body.empty() ? import_of(name) : preamble(name, body) + body;
  try {
    return {source, converted(source, catalog.rules())};
  } catch (const SyntaxError& error) {
    throw UserError(concat({"an example of ", name, " is not valid Python: ", error.what()}));
  }
}

}  // namespace paddlify
