#include "python/passes.h"

namespace paddlify {
namespace {

void replace_everywhere(std::string_view source, const Replacement& replacement, Translation& translation) {
  const size_t length = replacement.old_text.size();
  size_t at = source.find(replacement.old_text);
  if (at == std::string_view::npos && !contains(source, replacement.new_text)) {
    translation.findings.push_back(
        {code::kStalePack,
         {},
         concat({"a rule pack expects '", replacement.old_text, "' here, as in another release"})});
  }
  for (; at != std::string_view::npos; at = source.find(replacement.old_text, at + length)) {
    const ByteRange range{static_cast<Offset>(at), static_cast<Offset>(at + length)};
    std::erase_if(translation.edits, [&](const Edit& edit) { return edit.range.overlaps(range); });
    translation.edits.push_back({range, replacement.new_text, "rule pack"});
  }
}

}  // namespace

void apply_replacements(const Module& module, const RuleSet& rules, Translation& translation) {
  for (const auto& [name, pack] : rules.packages) {
    for (const Replacement& replacement : pack.replacements) {
      if (module.path.ends_with("/" + replacement.file))
        replace_everywhere(module.tree.source(), replacement, translation);
    }
  }
}

}  // namespace paddlify
