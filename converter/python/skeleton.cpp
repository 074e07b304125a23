#include "python/skeleton.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "python/limits.h"
#include "rules/directives.h"
#include "text/encodings.h"
#include "text/strings.h"

namespace paddlify {
namespace {

bool is_keyword(std::string_view word) {
  static const StringSet keywords{"False",  "None",   "True",    "and",      "as",       "assert", "async",
                                  "await",  "break",  "class",   "continue", "def",      "del",    "elif",
                                  "else",   "except", "finally", "for",      "from",     "global", "if",
                                  "import", "in",     "is",      "lambda",   "nonlocal", "not",    "or",
                                  "pass",   "raise",  "return",  "try",      "while",    "with",   "yield"};
  return word.size() > 1 && word.size() <= 8 && keywords.contains(word);
}

bool is_newline(char c) { return c == '\n' || c == '\r'; }

// In these encodings the second byte of a character can be a backslash or a brace.
enum class DoubleByte : uint8_t { None, ShiftJis, Other };

DoubleByte double_byte_kind(std::string_view source) {
  const std::string name = declared_encoding(source);
  if (contains(name, "shift") || contains(name, "sjis") || contains(name, "932")) return DoubleByte::ShiftJis;
  for (const auto* other : {"gbk", "gb18030", "big5", "936", "949", "950"}) {
    if (contains(name, other)) return DoubleByte::Other;
  }
  return DoubleByte::None;
}

// They come with code that is pasted from a page. Read as letters, they would hide `import torch` inside one name.
bool has_wide_space(std::string_view utf8) {
  return contains(utf8, "\u00A0") || contains(utf8, "\u3000") || contains(utf8, "\u200B");
}

// 0777 and 10L.
bool is_python_2_number(std::string_view text) {
  const size_t digits = length_while(text, is_digit);
  if (digits == text.size()) return text.front() == '0' && contains_any(text, "123456789");
  return !contains(text, ".") && (text.ends_with('L') || text.ends_with('l'));
}

class Reducer {
 public:
  explicit Reducer(std::string_view source)
      : source_(source),
        size_(static_cast<Offset>(source.size())),
        encoding_(double_byte_kind(source)),
        has_wide_spaces_(has_wide_space(source) && is_one_of(declared_encoding(source), {"", "utf-8", "utf8"})) {
    out_.text.reserve(std::min<size_t>(size_ / 2, limit::kCodeBytes));
    out_.origins.reserve(out_.text.capacity());
  }

  Skeleton run() && {
    if (!utf16_encoding(source_).empty()) throw SyntaxError(0, "Python does not read UTF-16; save the file as UTF-8");
    if (const size_t null = source_.find('\0'); null != std::string_view::npos) {
      throw SyntaxError(static_cast<Offset>(null), "the file holds a null byte");
    }
    at_ = static_cast<Offset>(mark_size(source_));
    while (at_ < size_) logical_line();
    if (expects_block_) throw SyntaxError(previous_.begin, "expected an indented block");
    if (out_.layout.ends.empty() || out_.layout.ends.back().offset != size_) out_.layout.ends.push_back({size_, false});
    if (out_.layout.skips_file) out_.layout.skipped = {{0, size_}};
    return std::move(out_);
  }

 private:
  struct Bracket {
    Offset offset;
    bool holds_type_parameters;
  };
  struct Quoted {
    Offset begin;
    std::string_view closer;
    bool is_raw, is_formatted;
  };

  char peek(Offset ahead = 0) const { return at_ + ahead < size_ ? source_[at_ + ahead] : '\0'; }
  bool looking_at(std::string_view text) const { return source_.substr(at_).starts_with(text); }
  void skip_newline() { at_ += looking_at("\r\n") ? 2U : 1U; }

  char next_visible() const {
    const size_t at = source_.find_first_not_of(" \t", at_);
    return at == std::string_view::npos ? '\0' : source_[at];
  }

  void skip_character() {
    const auto byte = static_cast<unsigned char>(peek());
    const bool single = byte <= 0x80 || encoding_ == DoubleByte::None ||
                        (encoding_ == DoubleByte::ShiftJis && byte >= 0xA0 && byte < 0xE0);
    // GB18030 has digits there, and no encoding has other bytes below "@".
    if (!single && !is_digit(peek(1)) && static_cast<unsigned char>(peek(1)) < '@') {
      throw SyntaxError(at_, "this is not in the encoding that the file declares");
    }
    at_ = std::min(size_, at_ + (single ? 1U : 2U));
  }

  void emit(std::string_view text, ByteRange origin) {
    if (out_.text.size() > limit::kCodeBytes) {
      throw LimitError(origin.begin, "the file has too much code: the limit is about a million tokens");
    }
    for (const char c : text) {
      out_.text.push_back(c);
      out_.origins.push_back(origin);
    }
  }

  // Emits the token that was just read, which began at `begin`.
  void emit_token(std::string_view text, Offset begin) {
    const bool spaced = begin != previous_.end && !out_.text.empty() && !text.empty();
    const auto is_separator = [](char c) { return contains("()[]{}, \n", {&c, 1}); };
    if (spaced && !is_separator(out_.text.back()) && !is_separator(text.front())) emit(" ", {begin, begin});
    before_previous_ = previous_;
    previous_ = {begin, at_};
    emit(text, previous_);
    if (tokens_on_line_++ == 0) first_token_ = text;
    has_colon_ = has_colon_ || (text == ":" && brackets_.empty());
  }

  void note_directive(ByteRange comment) {
    const Directive directive = directive_in(comment.of(source_));
    skips_line_ |= directive == Directive::SkipLine;
    out_.layout.skips_file |= directive == Directive::SkipFile;
    if (directive == Directive::Unknown) out_.layout.unknown_directives.push_back(comment);
  }

  // Skips a comment, if there is one, and the line break after it.
  void finish_physical_line() {
    const bool has_comment = peek() == '#';
    const Offset begin = at_;
    while (at_ < size_ && !is_newline(peek())) ++at_;
    if (has_comment) note_directive({begin, at_});
    if (open_strings_ == 0) out_.layout.ends.push_back({at_, has_comment});
    if (at_ < size_) skip_newline();
  }

  void indent(uint32_t width) {
    if (expects_block_ != (width > indents_.back())) {
      if (!expects_block_ &&
          is_one_of(first_token_, {"def", "class", "if", "elif", "else", "for", "while", "with", "try", "except"}) &&
          !has_colon_) {
        throw SyntaxError(previous_.begin, "expected ':'");
      }
      throw SyntaxError(at_, expects_block_ ? "expected an indented block" : "unexpected indent");
    }
    if (expects_block_) indents_.push_back(width);
    while (width < indents_.back()) indents_.pop_back();
    if (width != indents_.back()) throw SyntaxError(at_, "the indentation matches no outer level");
    if (indents_.size() > limit::kIndents) throw SyntaxError(at_, "more than Python's 100 levels of indentation");
    for (size_t level = 1; level < indents_.size(); ++level) emit(" ", {at_, at_});
  }

  void logical_line() {
    const Offset start = at_;
    uint32_t width = 0;
    for (; peek() == ' ' || peek() == '\t' || peek() == '\f'; ++at_) {
      width = peek() == ' ' ? width + 1 : peek() == '\t' ? width / 8 * 8 + 8 : 0;
    }
    while (peek() == '\\' && is_newline(peek(1))) continue_line();
    const bool has_code = at_ < size_ && peek() != '#' && !is_newline(peek());
    if (has_code) {
      indent(width);
      out_.layout.logical_starts.push_back(start);
      tokens_on_line_ = 0;
      has_colon_ = false;
      while (at_ < size_ && (!brackets_.empty() || (peek() != '#' && !is_newline(peek())))) token();
      if (!brackets_.empty()) throw SyntaxError(brackets_.back().offset, "this bracket is never closed");
      expects_block_ = previous_.of(source_) == ":";
      // The grammar would read `x = a,` and the `b = c` below it as one assignment.
      if (previous_.of(source_) == ",") emit(";", {previous_.end, previous_.end});
      emit("\n", {previous_.end, previous_.end});
    }
    finish_physical_line();
    // A comment on a line of its own speaks of the next statement.
    if (std::exchange(skips_line_, false) && !skipped_from_) skipped_from_ = start;
    if (has_code && skipped_from_) {
      out_.layout.skipped.push_back({*skipped_from_, at_});
      skipped_from_.reset();
    }
  }

  void continue_line() {
    if (!is_newline(peek(1))) throw SyntaxError(at_, "unexpected character after a backslash");
    ++at_;
    skip_newline();
    while (peek() == ' ' || peek() == '\t') ++at_;
  }

  void token() {
    const char c = peek();
    if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (is_digit(c)) {
      number();
    } else if (is_word_char(c)) {
      word();
    } else if (c == '#' || is_newline(c)) {
      finish_physical_line();
    } else if (c == '\\') {
      continue_line();
    } else if (is_quote(c)) {
      string(at_);
    } else {
      punctuation();
    }
  }

  void number() {
    const Offset begin = at_;
    while (is_word_char(peek()) || peek() == '.') ++at_;
    const auto text = ByteRange{begin, at_}.of(source_);
    // The digits of `.05` and of `1e-05` arrive here alone.
    const bool is_fraction = begin == previous_.end && is_one_of(previous_.of(source_), {".", "+", "-"});
    if (!is_fraction && is_python_2_number(text)) throw_python_2(begin, "this form of an integer");
    emit_token(text, begin);
  }

  void word() {
    const Offset begin = at_;
    while (is_word_char(peek())) skip_character();
    const auto text = ByteRange{begin, at_}.of(source_);
    if (has_wide_spaces_ && has_wide_space(text)) throw SyntaxError(begin, "this holds a space that is not ASCII");
    if (is_quote(peek()) &&
        is_one_of(lower_case(text), {"r", "u", "b", "f", "t", "br", "rb", "fr", "rf", "tr", "rt"})) {
      string(begin);
      return;
    }
    if ((text == "print" || text == "exec") && brackets_.empty() && is_operand_next() &&
        (tokens_on_line_ == 0 || is_one_of(previous_.of(source_), {";", ":"}))) {
      throw_python_2(begin, concat({"the ", text, " statement"}));
    }
    if (is_quote(peek()) && lower_case(text) == "ur") throw_python_2(begin, "a ur string");
    const bool starts_statement = tokens_on_line_ == 0 || (brackets_.empty() && previous_.of(source_) == ";");
    const bool is_soft_keyword = text == "type" ? brackets_.empty() && starts_type_alias()
                                                : starts_statement && (text == "match" || text == "case");
    emit_token(is_soft_keyword || is_keyword(text) ? text : "x", begin);
  }

  std::string_view next_word() const {
    const auto rest = source_.substr(std::min<size_t>(size_, source_.find_first_not_of(" \t", at_)));
    return rest.substr(0, length_while(rest, is_word_char));
  }

  bool is_operand_next() const {
    return is_quote(next_visible()) || (!next_word().empty() && !is_keyword(next_word()));
  }

  // `type X = ...` rather than `type(x)` or `type in kinds`.
  bool starts_type_alias() const { return is_identifier(next_word()) && !is_keyword(next_word()); }

  void open_bracket(Offset offset) {
    if (brackets_.size() == limit::kBrackets) throw SyntaxError(offset, "more than Python's 200 nested brackets");
    const bool declares = source_[offset] == '[' && is_identifier(previous_.of(source_)) &&
                          !is_keyword(previous_.of(source_)) &&
                          is_one_of(before_previous_.of(source_), {"def", "class", "type"});
    brackets_.push_back({offset, declares});
  }

  // The grammar wants a name after the star in a bare tuple or a subscript: `return a, *[b]`.
  bool is_unparsable_star() const {
    if (!brackets_.empty() && source_[brackets_.back().offset] != '[') return false;
    const char next = next_visible();
    if (next != '(' && next != '[' && next != '{' && !is_quote(next)) return false;
    return tokens_on_line_ == 0 || is_one_of(previous_.of(source_), {",", ";", "=", "[", "return", "yield", "in"});
  }

  // As against the fence of a block in Markdown.
  bool looks_like_backquotes() const { return tokens_on_line_ > 0 && peek() != '`'; }

  void punctuation() {
    const Offset begin = at_++;
    auto text = source_.substr(begin, 1);
    if (const size_t closer = std::string_view(")]}").find(text); closer != std::string_view::npos) {
      if (brackets_.empty() || source_[brackets_.back().offset] != "([{"[closer]) {
        throw SyntaxError(begin, "unmatched bracket");
      }
      brackets_.pop_back();
    } else if (contains("([{", text)) {
      open_bracket(begin);
    } else if (text == "*" && is_unparsable_star()) {
      text = " ";
      if (tokens_on_line_ == 0) return;
    } else if (text == "=" && !brackets_.empty() && brackets_.back().holds_type_parameters) {
      text = ",";  // The grammar has no defaults for type parameters.
    } else if (text == "`") {
      if (looks_like_backquotes()) throw_python_2(begin, "a backquote");
      throw SyntaxError(begin, "invalid syntax");
    } else if (text == "<" && peek() == '>') {
      throw_python_2(begin, "the operator <>");
    }
    emit_token(text, begin);
  }

  void string(Offset begin) {
    const auto prefix = ByteRange{begin, at_}.of(source_);
    const Offset quotes = peek(1) == peek() && peek(2) == peek() ? 3 : 1;
    const Quoted quoted{begin, source_.substr(at_, quotes), contains_any(prefix, "rR"), contains_any(prefix, "fFtT")};
    at_ += quotes;
    // The space keeps two adjacent empty strings from reading as a triple quote.
    if (out_.text.ends_with('"')) emit(" ", {begin, begin});
    emit_token(quoted.is_formatted ? "f\"" : "\"", begin);
    ++open_strings_;
    string_text(quoted, false);
    --open_strings_;
    at_ += quotes;
    previous_ = {begin, at_};
    emit("\"", previous_);
  }

  // Reads up to the closing quote or, in a format specification, the closing brace.
  void string_text(const Quoted& quoted, bool in_specification) {
    while (true) {
      const char c = peek();
      if (at_ == size_ || (is_newline(c) && quoted.closer.size() == 1 && !in_specification)) {
        throw SyntaxError(quoted.begin, "this string is never closed");
      }
      if (in_specification ? c == '}' : c == quoted.closer.front() && looking_at(quoted.closer)) return;
      if (c == '\\') {
        escape(quoted);
      } else if (c == '{' && quoted.is_formatted && (in_specification || peek(1) != '{')) {
        replacement_field(quoted);
      } else if (c == '{' && quoted.is_formatted) {
        at_ += 2;
      } else {
        skip_character();
      }
    }
  }

  void escape(const Quoted& quoted) {
    ++at_;
    if (is_newline(peek())) {
      skip_newline();
    } else if (quoted.is_formatted && !quoted.is_raw && looking_at("N{")) {
      at_ += 2;
    } else if (peek() != '{' && peek() != '}') {
      skip_character();
    }
  }

  bool at_end_of_expression() const {
    const char c = peek();
    if (c == '=') return peek(1) != '=' && !contains("=!<>", source_.substr(at_ - 1, 1));
    return c == '}' || c == ':' || (c == '!' && peek(1) != '=');
  }

  // Emits the expression alone. Fields nested in its format specification follow as fields of their own.
  void replacement_field(const Quoted& quoted) {
    open_bracket(at_++);
    emit("{ ", {at_ - 1, at_});
    previous_ = {at_ - 1, at_};
    const size_t depth = brackets_.size();
    while (at_ < size_ && (brackets_.size() > depth || !at_end_of_expression())) token();
    emit(" }", {at_, at_});
    if (peek() == '=') at_ = next_token(source_, at_ + 1);
    if (peek() == '!' && is_word_char(peek(1))) at_ = next_token(source_, at_ + 2);
    if (at_ < size_ && peek() != ':' && peek() != '}') throw SyntaxError(at_, "expected '}'");
    string_text(quoted, true);
    ++at_;
    brackets_.pop_back();
  }

  std::string_view source_;
  Offset size_;
  DoubleByte encoding_;
  bool has_wide_spaces_;
  Offset at_ = 0;
  Skeleton out_;
  std::vector<uint32_t> indents_{0};
  std::vector<Bracket> brackets_;
  ByteRange previous_, before_previous_;
  std::string_view first_token_;
  size_t tokens_on_line_ = 0;
  bool has_colon_ = false;
  int open_strings_ = 0;
  bool expects_block_ = false;
  bool skips_line_ = false;
  std::optional<Offset> skipped_from_;
};

}  // namespace

Offset next_token(std::string_view source, Offset offset) {
  while (offset < source.size()) {
    if (source[offset] == '#') {
      offset = static_cast<Offset>(std::min(source.find_first_of("\r\n", offset), source.size()));
    } else if (is_space(source[offset]) || source[offset] == '\\') {
      ++offset;
    } else {
      break;
    }
  }
  return offset;
}

void throw_python_2(Offset at, std::string_view what) {
  throw SyntaxError(at, concat({what, " is Python 2, which is not supported; port the file to Python 3 first"}));
}

Skeleton make_skeleton(std::string_view source) {
  if (source.size() > limit::kSourceBytes) throw LimitError(0, "the source is larger than the limit of 32 MiB");
  return Reducer(source).run();
}

}  // namespace paddlify
