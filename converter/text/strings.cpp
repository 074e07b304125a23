#include "text/strings.h"

#include <algorithm>

namespace paddlify {

std::string concat(std::initializer_list<std::string_view> parts) {
  std::string result;
  for (const auto part : parts) result += part;
  return result;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(first_part(text, separator));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

size_t find_word(std::string_view text, std::string_view word, size_t from) {
  for (size_t at = text.find(word, from); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !is_word_char(text[at - 1])) && (end == text.size() || !is_word_char(text[end]))) return at;
  }
  return std::string_view::npos;
}

std::string_view line_ending(std::string_view text) {
  const size_t at = text.find_first_of("\r\n");
  if (at == std::string_view::npos || text[at] == '\n') return "\n";
  return text.substr(at, 2) == "\r\n" ? "\r\n" : "\r";
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, length_while(text, [](char c) { return c != '\n' && c != '\r'; })));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  }
  return lines;
}

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (size_t at = 0; (at = text.find(old_part)) != std::string_view::npos; text.remove_prefix(at + old_part.size())) {
    result.append(text.substr(0, at)).append(new_part);
  }
  return result.append(text);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts) result.append(&part == parts.data() ? "" : separator).append(part);
  return result;
}

std::string counted(size_t count, std::string_view noun) {
  return concat({std::to_string(count), " ", noun, count == 1 ? "" : "s"});
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::all_of(text.begin(), text.end(), is_word_char);
}

bool is_dotted_name(std::string_view text) {
  const auto parts = split(text, '.');
  return !text.empty() && text.back() != '.' && std::all_of(parts.begin(), parts.end(), is_identifier);
}

std::string_view first_part(std::string_view name, char separator) { return name.substr(0, name.find(separator)); }

std::string_view last_part(std::string_view name, char separator) {
  const size_t at = name.rfind(separator);
  return at == std::string_view::npos ? name : name.substr(at + 1);
}

std::string_view parent_of(std::string_view name, char separator) {
  const size_t at = name.rfind(separator);
  return name.substr(0, at == std::string_view::npos ? 0 : at);
}

bool is_within(std::string_view name, std::string_view prefix, char separator) {
  return name.starts_with(prefix) && (name.size() == prefix.size() || name[prefix.size()] == separator);
}

std::string join_name(std::string_view parent, std::string_view child, char separator) {
  std::string result(parent);
  if (!parent.empty() && !child.empty()) result += separator;
  return result.append(child);
}

std::string way_up(std::string_view folder) {
  std::string up;
  for (size_t depth = split(folder, '/').size(); depth > 0; --depth) up += "../";
  return up;
}

}  // namespace paddlify
