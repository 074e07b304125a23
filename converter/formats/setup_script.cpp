#include "formats/setup_script.h"

#include <unordered_set>

#include "formats/requirements.h"

namespace paddlify {
namespace {

bool is_preamble(Node statement) {
  const bool is_text = statement.is(Syntax::ExpressionStatement) &&
                       statement.first_child().is(Syntax::String, Syntax::ConcatenatedString);
  return is_text ||
         (statement.text().starts_with("from") && trim(statement.text().substr(4)).starts_with("__future__"));
}

// The values that setup() gets as requirements. `**options` may hold some too, and stands for itself.
std::vector<Node> requirement_arguments(const SyntaxTree& tree) {
  std::vector<Node> values;
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const Node node = tree.node(id);
    if (!node.parent().is(Syntax::Arguments) || last_part(node.parent().parent().first_child().text()) != "setup")
      continue;
    if (node.is(Syntax::DictSplat)) values.push_back(node);
    if (node.is(Syntax::Keyword) && is_one_of(node.first_child().text(), {"install_requires", "setup_requires",
                                                                          "tests_require", "extras_require"})) {
      values.push_back(node.child(Field::Value));
    }
  }
  return values;
}

// Adds the values that a variable can hold. False if it may hold others.
bool follow_variable(const Module& module, const Symbol& symbol, std::vector<Node>& pending) {
  const auto source = module.tree.source();
  bool is_known = !symbol.bindings.empty() && !contains(source, concat({symbol.name, "."})) &&
                  !contains(source, concat({symbol.name, "["}));
  for (const Binding& binding : symbol.bindings) {
    const bool is_assigned = binding.form == Binding::Form::Value || binding.form == Binding::Form::Augmented;
    if (is_assigned) pending.push_back(binding.value);
    is_known &= is_assigned;
  }
  return is_known;
}

}  // namespace

bool convert_setup_requirements(const Module& module, const FormatContext& context, Translation& out) {
  const auto source = module.tree.source();
  bool is_complete = true;
  std::unordered_set<const Symbol*> followed;
  for (std::vector<Node> pending = requirement_arguments(module.tree); !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    if (module.skips(node)) continue;
    if (const auto text = plain_string(node)) {
      for (const auto line : lines_of(*text)) convert_requirement(source, line, context, out);
    } else if (const Symbol* symbol = module.scopes.referenced_by(node)) {
      if (followed.insert(symbol).second) is_complete &= follow_variable(module, *symbol, pending);
    } else if (node.is(Syntax::Pair)) {
      pending.push_back(node.child(Field::Value));
    } else if (node.is(Syntax::List, Syntax::Tuple, Syntax::Collection, Syntax::Parenthesized, Syntax::Splat) ||
               (node.is(Syntax::Binary) && !node.first_child().is(Syntax::String))) {
      for (const Node child : node.children()) pending.push_back(child);
    } else {
      is_complete = false;
    }
  }
  return is_complete;
}

void add_preparation(const Module& module, std::string_view script, Preparation why, Translation& out) {
  const auto source = module.tree.source();
  Node first = module.tree.root().first_child();
  while (first && is_preamble(first)) first = first.next_sibling();
  if (!first || contains(source, script)) return;
  const bool follows_semicolon = trim(source.substr(0, first.begin())).ends_with(';');
  // First, since insertions at one place keep their order.
  out.edits.insert(out.edits.begin(),
                   {{first.begin(), first.begin()},
                    concat({R"(__import__("runpy").run_path(__file__.removesuffix("setup.py") + ")", script, "\"",
                            why == Preparation::Requirements ? R"(, run_name="requirements")" : "", ")",
                            follows_semicolon ? "; " : line_ending(source)}),
                    "setup.py",
                    Layer::NewStatement});
}

}  // namespace paddlify
