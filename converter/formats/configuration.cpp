#include "formats/converters.h"

namespace paddlify {
namespace {

bool is_name_char(char c) { return is_word_char(c) || c == '.'; }

std::string_view without_quote(std::string_view before) {
  if (before.ends_with('@')) before.remove_suffix(1);
  while (!before.empty() && (is_quote(before.back()) || before.back() == '\\')) before.remove_suffix(1);
  return trim(before);
}

// `before` is the line up to the name.
bool is_imported(std::string_view before, const RuleSet& rules) {
  before = without_quote(before);
  // `python -m NAME`, also as the list ["-m", "NAME"].
  if (before.ends_with(" -m") || before.ends_with("-m\",") || before == "-m") return true;
  if (!before.ends_with(':') && !before.ends_with('=')) return false;
  // YAML's `!!python/name:NAME`, and HyperPyYAML's `!new:NAME`.
  const auto tag = before.substr(before.find_last_of(" \t[,") + 1);
  if (tag.starts_with("!!python/") || is_one_of(tag, {"!new:", "!name:", "!apply:", "!module:"})) return true;
  const auto key = without_quote(trim(before.substr(0, before.size() - 1)));
  size_t begin = key.size();
  while (begin > 0 && is_word_char(key[begin - 1])) --begin;
  return rules.import_keys.contains(key.substr(begin));
}

// As against a word of a sentence, or of an inline program.
bool is_whole_value(std::string_view before, std::string_view after) {
  // gin's `@torch.nn.ReLU()`, and a call in a string of its own.
  if (after.starts_with('(')) return !before.empty() && (before.back() == '@' || is_quote(before.back()));
  before = without_quote(before);
  after = trim(after);
  return (before.empty() || contains(":=-[,", before.substr(before.size() - 1))) &&
         (after.empty() || contains("\"',]}#", after.substr(0, 1)));
}

}  // namespace

void add_configuration(std::string_view text, const FormatContext& context, Translation& out) {
  // Enough to hold a key, and short enough for a file on one line.
  constexpr size_t kLookBack = 64;
  const std::vector<Edit> earlier = out.edits;
  for (auto line : lines_of(text)) {
    line = trim(line);
    if (line.starts_with('#') || line.starts_with(';') || line.starts_with("//")) continue;
    line = line.substr(0, line.find(" # "));
    for (size_t at = 0; at < line.size(); ++at) {
      const auto name = line.substr(at, length_while(line.substr(at), is_name_char));
      const auto before = line.substr(at - std::min(at, kLookBack), std::min(at, kLookBack));
      at += name.size();
      if (!contains(name, ".") || is_digit(name.front()) || before.ends_with('/') || before.ends_with('-') ||
          !is_dotted_name(name) || overlaps(earlier, range_in(text, name))) {
        continue;
      }
      if (is_imported(before, context.rules)) {
        convert_imported_name(name, range_in(text, name), context.rules, context.holds_package, out);
      } else if (is_whole_value(before, line.substr(at))) {
        report_unexplained_name(name, range_in(text, name), context.rules, out);
      }
    }
  }
}

}  // namespace paddlify
