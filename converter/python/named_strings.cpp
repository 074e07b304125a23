#include "python/passes.h"
#include "rules/names_in_text.h"

namespace paddlify {
namespace {

// The key, keyword or variable whose value `string` is; empty if there is none.
std::string_view key_of(Node string) {
  if (string.field() != Field::Value && string.field() != Field::Right) return {};
  const Node parent = string.parent();
  if (!parent.is(Syntax::Pair, Syntax::Keyword, Syntax::Assignment, Syntax::Parameter)) return {};
  const Node key = parent.first_child();
  const Node name = key.is(Syntax::Subscript) ? key.first_child().next_sibling() : key;
  return plain_string(name).value_or(last_part(name.text()));
}

// The item before `string` in a list such as a command's.
std::string_view item_before(Node string) {
  if (!string.parent().is(Syntax::List, Syntax::Tuple)) return {};
  Node previous = string.absent();
  for (Node item = string.parent().first_child(); item != string; item = item.next_sibling()) previous = item;
  return plain_string(previous).value_or("");
}

bool starts_launcher(Node string, std::string_view text) {
  if (text == "torchrun") return string.parent().is(Syntax::List) && string.parent().first_child() == string;
  return contains(text, "torchrun --") || text.starts_with("torchrun {") || contains(text, "-m torch.distributed.");
}

}  // namespace

void rewrite_named_strings(const Module& module, const ProjectIndex& index, const RuleSet& rules, Translation& out) {
  const HoldsPackage holds = [&](std::string_view package) { return index.holds_package(module, package); };
  for (const Node string : module.torch_strings) {
    const ByteRange range = string_contents(string);
    const auto text = range.of(module.tree.source());
    if (module.skips(string)) continue;
    if (starts_launcher(string, text)) {
      out.findings.push_back({code::kNameInText, range,
                              "this command starts torch's launcher; use `python -m paddlify_rt.distributed.run`"});
    }
    if (!is_dotted_name(text) || !contains(text, ".")) continue;
    const auto key = key_of(string);
    if (rules.import_keys.contains(key) || item_before(string) == "-m") {
      if (!overlaps(out.edits, range)) convert_imported_name(text, range, rules, holds, out);
    } else if (!key.empty() && contains(parent_of(text), ".") && !overlaps(out.edits, range)) {
      // Shorter names are mostly dtypes, which the runtime takes as they are.
      report_unexplained_name(text, range, rules, out);
    }
  }
}

}  // namespace paddlify
