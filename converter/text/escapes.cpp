#include "text/escapes.h"

#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string hexadecimal(char c, std::string_view digits) {
  const auto byte = static_cast<unsigned char>(c);
  return {digits[byte / 16], digits[byte % 16]};
}

// The size of the control character or non-character that starts `text`, or 0.
size_t unprintable_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x20 || lead == 0x7f) return 1;
  if (lead == 0xC2 && text.size() > 1 && (text[1] & 0xE0) == 0x80) return 2;
  return text.starts_with("\xEF\xBF\xBE") || text.starts_with("\xEF\xBF\xBF") ? 3 : 0;
}

std::string with_visible_controls(std::string_view text, std::string_view kept) {
  std::string result;
  while (!text.empty()) {
    const size_t size = unprintable_size(text);
    if (size == 0 || contains(kept, text.substr(0, 1))) {
      result += text.front();
    } else {
      for (const char c : text.substr(0, size)) result.append("\\x").append(hexadecimal(c, "0123456789abcdef"));
    }
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return with_visible_controls(text, ""); }

std::string markup_escaped(std::string_view text) {
  std::string result;
  for (const char c : with_visible_controls(shown_as_utf8(text), "\t\n\r")) {
    const char* entity = c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : nullptr;
    if (entity != nullptr) {
      result += entity;
    } else {
      result += c;
    }
  }
  return result;
}

std::string percent_encoded(std::string_view text, bool (*is_special)(char)) {
  std::string result;
  for (const char c : text) {
    if (is_special(c)) {
      result.append("%").append(hexadecimal(c, "0123456789ABCDEF"));
    } else {
      result += c;
    }
  }
  return result;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) { return is_word_char(c) || contains("-./,=", {&c, 1}); };
  if (!word.empty() && length_while(word, is_plain) == word.size()) return std::string(word);
  return concat({"'", replaced(word, "'", R"('\'')"), "'"});
}

}  // namespace paddlify
