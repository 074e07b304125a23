// Files are edited as the bytes that they are. These are for the few places that need characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddlify {

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// The size of the UTF-8 byte order mark that `bytes` starts with, or 0.
inline size_t mark_size(std::string_view bytes) { return bytes.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0; }
// "UTF-16LE" or "UTF-16BE" if `bytes` starts with that mark, else empty.
std::string_view utf16_encoding(std::string_view bytes);
// The name in a `# coding: NAME` line, in lower case; empty if there is none.
std::string declared_encoding(std::string_view bytes);

// Takes Python's names for encodings too. Nothing if one is unknown, or `bytes` does not fit it.
std::optional<std::string> recode(std::string_view bytes, std::string_view from, std::string_view to);
// For display, so it cannot fail: what is not text becomes U+FFFD. An empty `encoding` means UTF-8.
std::string shown_as_utf8(std::string_view bytes, std::string_view encoding = "");
// A rule or settings file as UTF-8, without its mark or coding line. Throws UserError.
std::string decode_document(std::string_view name, std::string_view bytes);

inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }
size_t count_characters(std::string_view utf8);
void append_character(char32_t code, std::string& utf8);

}  // namespace paddlify
