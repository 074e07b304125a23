#include "text/excerpts.h"

#include <algorithm>

#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

constexpr size_t kLongestPart = 120;

std::string head_of(const std::string& text) {
  size_t end = kLongestPart;
  while (end < text.size() && continues_character(text[end])) ++end;
  return end < text.size() ? text.substr(0, end) + "..." : text;
}

std::string tail_of(const std::string& text) {
  if (text.size() <= kLongestPart) return text;
  size_t begin = text.size() - kLongestPart;
  while (continues_character(text[begin])) ++begin;
  return "..." + text.substr(begin);
}

}  // namespace

Locator::Locator(std::string_view text) : text_(text), lines_(text), encoding_(declared_encoding(text)) {}

std::string Locator::shown(std::string_view bytes) const { return shown_as_utf8(bytes, encoding_); }

Place Locator::place_of(ByteRange range) const {
  const uint32_t line = lines_.line_of(range.begin);
  const Offset start = std::min(range.begin, line == 1 ? static_cast<Offset>(mark_size(text_)) : lines_.start_of(line));
  auto rest = ByteRange{range.begin, lines_.start_of(line + 1)}.of(text_);
  while (rest.ends_with('\n') || rest.ends_with('\r')) rest.remove_suffix(1);
  const size_t word = std::max<size_t>(1, length_while(rest, is_word_char));
  const auto marked = rest.substr(0, range.end > range.begin ? range.end - range.begin : word);
  const auto before = ByteRange{start, range.begin}.of(text_);
  const auto length_of = [&](std::string_view bytes) {
    return static_cast<uint32_t>(encoding_.empty() ? count_characters(bytes) : count_characters(shown(bytes)));
  };
  // A generated line can be megabytes long, and have thousands of findings.
  constexpr size_t kWindow = 4 * kLongestPart;
  const uint32_t column = length_of(before) + 1;
  return {line,
          column,
          column + length_of(marked),
          {tail_of(shown(before.substr(before.size() - std::min(before.size(), kWindow)))),
           head_of(shown(marked.substr(0, kWindow))), head_of(shown(rest.substr(marked.size(), kWindow)))}};
}

}  // namespace paddlify
