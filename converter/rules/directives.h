// The comments by which users tell the converter to leave a line or a file alone.
#pragma once

#include <cstdint>
#include <string_view>

#include "text/strings.h"

namespace paddlify {

enum class Directive : uint8_t { None, SkipLine, SkipFile, Unknown };

inline constexpr std::string_view kDirectiveMark = "paddlify:";
inline constexpr std::string_view kUnknownDirectiveMessage = "this comment is neither `skip` nor `skip-file`";
inline constexpr std::string_view kSkippedFileMessage = "copied unchanged, as its comment asks";

// The directive in `line`, where it follows a comment sign: `# noqa  # paddlify: skip`.
inline Directive directive_in(std::string_view line) {
  const size_t at = line.find(kDirectiveMark);
  if (at == std::string_view::npos) return Directive::None;
  const auto before = trim(line.substr(0, at));
  if (!before.ends_with('#') && !before.ends_with("//")) return Directive::None;
  const auto rest = trim(line.substr(at + kDirectiveMark.size()));
  const auto word = rest.substr(0, length_while(rest, [](char c) { return is_word_char(c) || c == '-'; }));
  return word == "skip" ? Directive::SkipLine : word == "skip-file" ? Directive::SkipFile : Directive::Unknown;
}

}  // namespace paddlify
