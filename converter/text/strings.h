// Small string helpers, most of them for dotted names such as "torch.nn.Linear".
#pragma once

#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace paddlify {

// A fault in what the user gave us. The message names the file and the cause.
struct UserError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};
template <typename Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;
using StringSet = std::unordered_set<std::string, StringHash, std::equal_to<>>;

template <typename Value>
const Value* find_in(const StringMap<Value>& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_quote(char c) { return c == '"' || c == '\''; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
// Every non-ASCII byte counts, so names work in any encoding that Python accepts.
inline bool is_word_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || (c & 0x80) != 0;
}
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
inline bool contains_any(std::string_view text, std::string_view chars) {
  return text.find_first_of(chars) != std::string_view::npos;
}

// The length of the longest start of `text` whose bytes all pass `test`.
template <typename Test>
size_t length_while(std::string_view text, Test test) {
  size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  return length;
}
// From the start of `first` to the end of `last`, which are views into one text.
inline std::string_view spanning(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }
// What precedes `part`, a view into `text`.
inline std::string_view text_before(std::string_view text, std::string_view part) {
  return {text.begin(), part.begin()};
}
inline std::string_view indent_of(std::string_view line) { return line.substr(0, line.find_first_not_of(" \t")); }

std::string concat(std::initializer_list<std::string_view> parts);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);
// Where `word` next occurs with no letter, digit or underscore on either side.
size_t find_word(std::string_view text, std::string_view word, size_t from = 0);
inline bool contains_word(std::string_view text, std::string_view word) {
  return find_word(text, word) != std::string_view::npos;
}
// The first line ending of `text`, or "\n".
std::string_view line_ending(std::string_view text);
// Without their endings, which may be of any kind.
std::vector<std::string_view> lines_of(std::string_view text);
std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part);
std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
// "1 file", "2 files".
std::string counted(size_t count, std::string_view noun);

bool is_identifier(std::string_view text);
bool is_dotted_name(std::string_view text);
std::string_view first_part(std::string_view name, char separator = '.');
std::string_view last_part(std::string_view name, char separator = '.');
// All but the last part; empty if there is only one.
std::string_view parent_of(std::string_view name, char separator = '.');
// True for `prefix` itself and for names below it: "torch.nn" is within "torch", "torchvision" is not.
bool is_within(std::string_view name, std::string_view prefix, char separator = '.');
// Joins two names, either of which may be empty.
std::string join_name(std::string_view parent, std::string_view child, char separator = '.');
// What leads from the relative path `folder` back to its start: "../../" for "a/b".
std::string way_up(std::string_view folder);

}  // namespace paddlify
