#include <algorithm>

#include "python/passes.h"

namespace paddlify {
namespace {

// The text without spaces, comments, line breaks and a trailing comma.
std::string tokens_of(std::string_view gap) {
  std::string tokens;
  for (Offset at = next_token(gap, 0); at < gap.size(); at = next_token(gap, at + 1)) tokens += gap[at];
  if (tokens.ends_with(",)")) tokens.erase(tokens.size() - 2, 1);
  return tokens;
}

// The edits that turn `whole` into the expansion; nothing if one would swallow a line break or a comment.
std::optional<std::vector<Edit>> gap_edits(std::string_view source, Node whole, Node name, const Expansion& expansion) {
  std::vector<Edit> edits;
  for (size_t i = 0; i < expansion.gaps.size(); ++i) {
    ByteRange gap{i == 0 ? whole.begin() : expansion.kept[i - 1]->range.end,
                  i < expansion.kept.size() ? expansion.kept[i]->range.begin : whole.end()};
    std::string_view text = expansion.gaps[i];
    // The name is replaced on its own, so that the layout after it can stay.
    if (const size_t open = text.find('('); i == 0 && open != std::string_view::npos && whole != name) {
      if (!is_one_line(name.text())) return std::nullopt;
      edits.push_back({name.range(), std::string(text.substr(0, open))});
      gap.begin = name.end();
      text.remove_prefix(open);
    }
    const auto old_text = gap.of(source);
    const bool has_string = contains_any(text, "\"'") || contains_any(old_text, "\"'");
    if (old_text == text || (!has_string && tokens_of(old_text) == tokens_of(text))) continue;
    if (!is_one_line(old_text)) return std::nullopt;
    edits.push_back({gap, std::string(text)});
  }
  return edits;
}

bool apply_case(FileContext& file, const ExternalChain& chain, const Rule& rule, const Case& chosen,
                const BoundArguments& bound) {
  const Node whole = rule.is_call ? chain.top.parent() : chain.top;
  const auto expansion = chosen.emit.expand(rule.signature, bound,
                                            [&](std::string_view module) { return file.importer.alias_of(module); });
  auto edits = expansion ? gap_edits(file.source(), whole, chain.top, *expansion) : std::nullopt;
  if (!edits) return false;
  const auto upsets_f_string = [](const Edit& edit) { return contains_any(edit.text, "\"'\\{}"); };
  if (std::any_of(edits->begin(), edits->end(), upsets_f_string) && is_in_f_string(whole)) return false;

  for (Edit& edit : *edits) file.out.replace(edit.range, std::move(edit.text), chain.path);
  file.importer.absorb(chain.root);
  Outcome outcome = Outcome::Native;
  for (const auto module : chosen.emit.modules()) {
    file.importer.use(module, whole);
    if (module == kRuntimeModule) outcome = Outcome::Runtime;
  }
  file.out.count(chain.path, outcome);
  return true;
}

// Where the runtime serves the name too, a rule is optional, and these make it the worse choice.
bool prefers_runtime(FileContext& file, const ExternalChain& chain) {
  if (!file.rules.support(chain.path).is_served()) return false;
  const Symbol& symbol = *file.module.scopes.referenced_by(chain.root);
  const bool imported_lazily = !symbol.scope.is(Syntax::Module);
  const bool star_may_rebind = chain.top == chain.root && !file.module.stars.empty();
  return imported_lazily || star_may_rebind || file.index.is_assigned(chain.path);
}

}  // namespace

bool apply_rules(FileContext& file, const ExternalChain& chain, const std::vector<Rule>& rules) {
  if (is_target(chain.top) || chain.top.parent().is(Syntax::DottedName) || prefers_runtime(file, chain)) return false;
  const Node call = call_of(chain.top);
  for (const Rule& rule : rules) {
    if (rule.is_call && !call) continue;
    const auto arguments = rule.is_call ? file.kinds.arguments_of(call) : std::vector<Argument>{};
    const auto bound = rule.signature.bind(arguments, file.rules.keyword_aliases);
    if (!bound) continue;
    for (const Case& candidate : rule.cases) {
      if (candidate.only_in_with && !call.parent().is(Syntax::WithItem)) continue;
      if (candidate.applies(rule.signature, *bound) && apply_case(file, chain, rule, candidate, *bound)) return true;
    }
  }
  return false;
}

}  // namespace paddlify
