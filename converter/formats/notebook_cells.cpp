#include "formats/notebook_cells.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <utility>

#include "python/limits.h"
#include "python/skeleton.h"
#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscapedBytes = "\"\\/\b\f\n\r\t";

// JSON libraries tell no positions, hold every output in memory, and refuse the NaN that Jupyter writes.
class CellReader {
 public:
  explicit CellReader(std::string_view json) : json_(json), at_(mark_size(json)) {}

  NotebookCells read() && {
    bool is_python = true;
    members([&](std::string_view key) {
      if (key == "cells") {
        result_.is_supported = true;
        uint32_t number = 0;
        items('[', ']', [&] { cell(++number); });
      } else if (key == "metadata" && peek() == '{') {
        is_python = names_python();
      } else {
        skip_value();
      }
    });
    if (peek() != '\0' || at_ < json_.size()) fail("text follows its end");
    result_.is_supported &= is_python;
    return std::move(result_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw SyntaxError(static_cast<Offset>(std::min(at_, json_.size())),
                      concat({"the notebook is not valid JSON: ", cause}));
  }

  char peek() {
    at_ += length_while(json_.substr(at_), is_space);
    return at_ < json_.size() ? json_[at_] : '\0';
  }

  void expect(char c) {
    if (peek() != c) fail(concat({"expected ", {&c, 1}}));
    ++at_;
  }

  // Between its quotes, as it is written.
  std::string_view raw_string() {
    expect('"');
    const size_t begin = at_;
    while (at_ < json_.size() && json_[at_] != '"') at_ += json_[at_] == '\\' ? 2U : 1U;
    if (at_ >= json_.size()) fail("a string is never closed");
    return json_.substr(begin, at_++ - begin);
  }

  void skip_value() {
    size_t depth = 0;
    do {
      const char c = peek();
      const size_t scalar = length_while(json_.substr(at_), [](char b) {
        return is_word_char(b) || contains("+-.", {&b, 1});
      });
      if (c == '"') {
        raw_string();
      } else if (scalar > 0) {
        at_ += scalar;
      } else if (c == '[' || c == '{' || (depth > 0 && contains("]},:", {&c, 1}))) {
        depth = c == '[' || c == '{' ? depth + 1 : c == ']' || c == '}' ? depth - 1 : depth;
        ++at_;
      } else {
        fail("expected a value");
      }
    } while (depth > 0);
  }

  void items(char opening, char closing, const std::function<void()>& read_item) {
    expect(opening);
    for (bool is_first = true; peek() != closing; is_first = false) {
      if (!is_first) expect(',');
      read_item();
    }
    ++at_;
  }

  void members(const std::function<void(std::string_view)>& read_value) {
    items('{', '}', [&] {
      const auto key = raw_string();
      expect(':');
      read_value(key);
    });
  }

  bool names_python() {
    bool is_python = true;
    members([&](std::string_view section) {
      if (!is_one_of(section, {"kernelspec", "language_info"}) || peek() != '{') return skip_value();
      members([&](std::string_view key) {
        if (key != (section == "kernelspec" ? "language" : "name") || peek() != '"') return skip_value();
        const std::string language = lower_case(raw_string());
        is_python &= language.empty() || contains(language, "python");
      });
    });
    return is_python;
  }

  void cell(uint32_t number) {
    Cell read{number};
    bool is_code = false;
    size_t source = 0;
    members([&](std::string_view key) {
      if (key == "source") source = at_;
      if (key != "cell_type") return skip_value();
      is_code = raw_string() == "code";
    });
    if (!is_code || source == 0) return;
    const size_t end = std::exchange(at_, source);
    if (peek() == '"') {
      decode(raw_string(), read);
    } else {
      const auto inside = json_.substr(at_ + 1);
      read.line_separator = concat({"\",", inside.substr(0, length_while(inside, is_space)), "\""});
      items('[', ']', [&] { decode(raw_string(), read); });
    }
    at_ = end;
    if (!read.text.empty()) result_.code.push_back(std::move(read));
  }

  // Takes `\uXXXX` off the front of `raw`.
  char32_t code_unit(std::string_view& raw) const {
    unsigned unit = 0;
    if (raw.size() < 6 || std::from_chars(raw.data() + 2, raw.data() + 6, unit, 16).ptr != raw.data() + 6)
      fail("a bad escape");
    raw.remove_prefix(6);
    return unit;
  }

  char32_t escaped_character(std::string_view& raw) const {
    const char32_t first = code_unit(raw);
    if (first < 0xD800 || first > 0xDFFF) return first;
    auto rest = raw;
    const char32_t second = first < 0xDC00 && rest.starts_with("\\u") ? code_unit(rest) : 0;
    if (second < 0xDC00 || second > 0xDFFF) return 0xFFFD;
    raw = rest;
    return 0x10000 + ((first - 0xD800) << 10U) + (second - 0xDC00);
  }

  void decode(std::string_view raw, Cell& into) {
    code_bytes_ += raw.size();
    if (code_bytes_ > limit::kSourceBytes) throw LimitError(0, "the code is larger than the limit of 32 MiB");
    into.origins.resize(into.text.size());
    while (!raw.empty()) {
      const Offset origin = range_in(json_, raw).begin;
      if (raw.starts_with("\\u")) {
        append_character(escaped_character(raw), into.text);
      } else if (raw.front() == '\\') {
        if (!contains(kEscapeLetters, raw.substr(1, 1))) fail("a bad escape");
        into.text += kEscapedBytes[kEscapeLetters.find(raw[1])];
        raw.remove_prefix(2);
      } else {
        into.text += raw.front();
        raw.remove_prefix(1);
      }
      into.origins.resize(into.text.size(), origin);
    }
    into.origins.push_back(range_in(json_, raw).begin);
  }

  std::string_view json_;
  size_t at_;
  size_t code_bytes_ = 0;
  NotebookCells result_;
};

}  // namespace

Edit Cell::in_file(Edit edit) const {
  std::string json;
  for (const char& c : edit.text) {
    const size_t escape = c == '/' ? std::string_view::npos : kEscapedBytes.find(c);
    if (escape != std::string_view::npos) {
      json += {'\\', kEscapeLetters[escape]};
    } else if (static_cast<unsigned char>(c) < 0x20) {
      json += concat(
          {"\\u00", c < 0x10 ? "0" : "1", std::string_view("0123456789abcdef").substr(static_cast<size_t>(c % 16), 1)});
    } else {
      json += c;
    }
    // Jupyter keeps a line to a string.
    const bool ends_cell = &c == &edit.text.back() && edit.range.end == text.size();
    if (c == '\n' && !ends_cell) json += line_separator;
  }
  return {in_file(edit.range), std::move(json), std::move(edit.rule), edit.layer};
}

NotebookCells read_cells(std::string_view json) { return CellReader(json).read(); }

}  // namespace paddlify
