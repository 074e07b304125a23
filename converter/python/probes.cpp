#include "python/passes.h"

namespace paddlify {
namespace {

// The string that an expression such as `"torch.nn." + name` starts with, or the absent node.
Node leading_string(Node argument) {
  while (argument.is(Syntax::Binary, Syntax::Call, Syntax::Attribute, Syntax::ConcatenatedString))
    argument = argument.first_child();
  return argument.is(Syntax::String) ? argument : argument.absent();
}

// Swaps the module name in a string that decides behaviour: import_module("torch.nn." + name).
bool rewrite_module_name(FileContext& file, Node argument) {
  const Node string = leading_string(argument);
  if (!string) return false;
  const ByteRange contents = string_contents(string);
  const auto text = contents.of(file.source());
  const auto prefix = file.rules.support(text).redirect;
  // "torch" + suffix may well spell torchvision.
  if (prefix.empty() || (prefix.size() == text.size() && string != argument)) return false;
  file.out.replace({contents.begin, contents.begin + static_cast<Offset>(prefix.size())}, file.rules.redirected(prefix),
                   prefix);
  file.out.count(prefix, Outcome::Runtime);
  return true;
}

// True if only running the program tells whether `argument` names torch.
bool may_name_torch_later(FileContext& file, Node argument) {
  if (!argument || argument.is(Syntax::Splat, Syntax::DictSplat, Syntax::Generator) || plain_string(argument))
    return false;
  if (is_one_of(last_part(argument.text()), {"__name__", "__package__", "__module__"})) return false;
  const Node string = leading_string(argument);
  if (!string) return true;
  const auto text = string_contents(string).of(file.source());
  return kTorch.starts_with(text.substr(0, text.find_first_of("{%")));
}

void pass_through_runtime(FileContext& file, Node argument, std::string_view function, std::string_view rule) {
  file.out.insert(argument.begin(), concat({file.importer.use(kRuntimeModule, argument), ".", function, "("}), rule);
  file.out.insert(argument.end(), ")", rule);
  file.out.count(rule, Outcome::Runtime);
}

// The first argument, which is a name: by position, or under a keyword that ends in "name".
Node name_argument(Node function) {
  const Node argument = call_of(function).child(Field::Arguments).first_child();
  if (!argument.is(Syntax::Keyword)) return argument;
  return argument.first_child().text().ends_with("name") ? argument.child(Field::Value) : argument.absent();
}

}  // namespace

void rewrite_probe(FileContext& file, const ExternalChain& chain) {
  const Node parent = chain.top.parent();
  if (file.rules.module_probes.contains(chain.path)) {
    const Node name = name_argument(chain.top);
    const bool imports = !file.rules.module_tables.contains(parent_of(chain.path));
    if (!rewrite_module_name(file, name) && imports && file.may_use_runtime && may_name_torch_later(file, name)) {
      pass_through_runtime(file, name, "module_name", chain.path);
    }
  } else if (file.rules.distribution_probes.contains(chain.path)) {
    const Node name = name_argument(chain.top);
    const bool is_torch = plain_string(name) == kTorch && !file.rules.rules.contains(chain.path);
    if (file.may_use_runtime && (is_torch || may_name_torch_later(file, name))) {
      pass_through_runtime(file, name, "distribution_name", chain.path);
    }
  } else if (!file.rules.module_tables.contains(chain.path)) {
    return;
  } else if (parent.is(Syntax::Subscript) && parent.first_child() == chain.top) {
    rewrite_module_name(file, chain.top.next_sibling());
  } else if (parent.is(Syntax::Comparison) && parent.first_child().next_sibling() == chain.top) {
    rewrite_module_name(file, parent.first_child());
  }
}

}  // namespace paddlify
