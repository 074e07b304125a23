#include "text/encodings.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "text/edits.h"
#include "text/strings.h"

namespace paddlify {
namespace {

// The name inside the coding line; empty if there is none.
std::string_view coding_name(std::string_view bytes) {
  bytes.remove_prefix(mark_size(bytes));
  for (int number = 0; number < 2 && !bytes.empty(); ++number) {
    const auto line = bytes.substr(0, bytes.find_first_of("\r\n"));
    bytes.remove_prefix(std::min(bytes.size(), line.size() + line_ending(bytes).size()));
    if (!trim(line).empty() && !trim(line).starts_with('#')) break;
    const size_t at = std::min(line.find("coding:"), line.find("coding="));
    if (at == std::string_view::npos) continue;
    const auto rest = trim(line.substr(at + 7));
    return rest.substr(0, length_while(rest, [](char c) { return is_word_char(c) || c == '-' || c == '.'; }));
  }
  return {};
}

bool has_failed(iconv_t converter) { return reinterpret_cast<intptr_t>(converter) == -1; }

// Python ignores the difference between "-", "_" and neither.
iconv_t open_converter(std::string from, const std::string& to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  std::replace(from.begin(), from.end(), '_', '-');
  if (has_failed(converter)) converter = iconv_open(to.c_str(), from.c_str());
  std::erase(from, '-');
  return has_failed(converter) && !from.empty() ? iconv_open(to.c_str(), from.c_str()) : converter;
}

// The size of the character that starts `bytes`, or 0 if that is not UTF-8.
size_t character_size(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  if (lead < 0x80) return 1;
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < size) return 0;
  if (length_while(bytes.substr(1, size - 1), continues_character) != size - 1) return 0;
  const auto second = static_cast<unsigned char>(bytes[1]);
  const bool is_overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool is_no_character = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
  return is_overlong || is_no_character ? 0 : size;
}

size_t valid_utf8_size(std::string_view bytes) {
  size_t at = 0;
  for (size_t size = 1; at < bytes.size() && size != 0; at += size) size = character_size(bytes.substr(at));
  return at;
}

}  // namespace

std::string_view utf16_encoding(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") ? "UTF-16LE" : bytes.starts_with("\xFE\xFF") ? "UTF-16BE" : "";
}

std::string declared_encoding(std::string_view bytes) { return lower_case(coding_name(bytes)); }

std::optional<std::string> recode(std::string_view bytes, std::string_view from, std::string_view to) {
  iconv_t converter = open_converter(std::string(from), std::string(to));
  if (has_failed(converter)) return std::nullopt;
  std::string result;
  std::array<char, 4096> buffer{};
  char* input = const_cast<char*>(bytes.data());
  size_t unread = bytes.size();
  for (bool fits = true; unread > 0 && fits;) {
    char* output = buffer.data();
    size_t room = buffer.size();
    fits = iconv(converter, &input, &unread, &output, &room) != static_cast<size_t>(-1) || errno == E2BIG;
    result.append(buffer.data(), output);
  }
  iconv_close(converter);
  return unread == 0 ? std::optional(result) : std::nullopt;
}

std::string shown_as_utf8(std::string_view bytes, std::string_view encoding) {
  const auto recoded = encoding.empty() ? std::nullopt : recode(bytes, encoding, "UTF-8");
  if (recoded) bytes = *recoded;
  std::string text;
  while (!bytes.empty()) {
    const size_t valid = valid_utf8_size(bytes);
    text.append(bytes.substr(0, valid)).append(valid < bytes.size() ? "\xEF\xBF\xBD" : "");
    bytes.remove_prefix(std::min(valid + 1, bytes.size()));
  }
  return text;
}

std::string decode_document(std::string_view name, std::string_view bytes) {
  std::string text(bytes);
  const std::string encoding(utf16_encoding(bytes).empty() ? coding_name(bytes) : utf16_encoding(bytes));
  if (!encoding.empty()) {
    auto recoded = recode(bytes, encoding, "UTF-8");
    if (!recoded) throw UserError(concat({name, ": cannot be read as ", encoding, "; save it as UTF-8"}));
    text = std::move(*recoded);
  }
  text.erase(0, mark_size(text));
  if (const size_t valid = valid_utf8_size(text); valid < text.size()) {
    throw UserError(concat({name, ": line ", std::to_string(LineIndex(text).line_of(static_cast<Offset>(valid))),
                            " is not UTF-8; save the file as UTF-8, or start it with a line such as `# coding: gbk`"}));
  }
  // JSON has no comments.
  if (const auto coding = coding_name(text); !coding.empty()) {
    const auto at = static_cast<size_t>(coding.data() - text.data());
    const size_t begin = text.find_last_of("\r\n", at) + 1;
    text.erase(begin, text.find_first_of("\r\n", at) - begin);
  }
  return text;
}

size_t count_characters(std::string_view utf8) {
  return utf8.size() - static_cast<size_t>(std::count_if(utf8.begin(), utf8.end(), continues_character));
}

void append_character(char32_t code, std::string& utf8) {
  const unsigned followers = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  utf8 += static_cast<char>(kLeads[followers] | code >> (6 * followers));
  for (unsigned left = followers; left > 0; --left) utf8 += static_cast<char>(0x80U | (code >> (6 * left - 6) & 0x3FU));
}

}  // namespace paddlify
