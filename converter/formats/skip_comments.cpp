#include <algorithm>

#include "formats/converters.h"
#include "rules/directives.h"

namespace paddlify {

bool has_skip_file_comment(std::string_view text) {
  if (!contains(text, kDirectiveMark)) return false;
  const auto lines = lines_of(text);
  return std::any_of(lines.begin(), lines.end(), [](auto line) { return directive_in(line) == Directive::SkipFile; });
}

Translation obeying_comments(std::string_view text, Translation translation) {
  if (!contains(text, kDirectiveMark)) return translation;
  if (has_skip_file_comment(text)) return {.findings = {{code::kSkipped, {}, std::string(kSkippedFileMessage)}}};
  const auto lines = lines_of(text);
  std::vector<bool> is_skipped(lines.size() + 2);
  std::vector<Finding> unknown;
  bool reaches_on = false;
  for (size_t at = 0; at < lines.size(); ++at) {
    const auto line = trim(lines[at]);
    const Directive directive = directive_in(line);
    is_skipped[at + 1] = reaches_on || directive == Directive::SkipLine;
    // A comment on a line of its own speaks of the next one, with its continuations.
    reaches_on = is_skipped[at + 1] && (line.starts_with('#') || line.starts_with("//") || line.ends_with('\\'));
    if (directive == Directive::Unknown) {
      unknown.push_back({code::kUnknownDirective, range_in(text, line), std::string(kUnknownDirectiveMessage)});
    }
  }
  const LineIndex index(text);
  const auto is_forbidden = [&](const auto& item) { return is_skipped[index.line_of(item.range.begin)]; };
  // What is added at the end of the file is no change to its last line.
  std::erase_if(translation.edits,
                [&](const Edit& edit) { return edit.range.begin < text.size() && is_forbidden(edit); });
  std::erase_if(translation.findings, is_forbidden);
  translation.add({.findings = std::move(unknown)});
  return translation;
}

}  // namespace paddlify
