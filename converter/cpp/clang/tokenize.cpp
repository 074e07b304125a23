#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

#include "cpp/source.h"
#include "text/strings.h"

namespace paddlify::cpp {
namespace {

// `<a/b.h>` is several tokens to a lexer that does not know that it follows `#include`.
void add_include(Source& source, const Token& first) {
  const auto rest = std::string_view(source.text).substr(first.begin);
  const size_t last = rest.find_first_of(rest.front() == '<' ? ">\n" : "\"\n", 1);
  if (!contains_any(rest.substr(0, 1), "<\"") || last == std::string_view::npos || rest[last] == '\n') return;
  source.includes.push_back(
      {{first.begin, first.begin + static_cast<Offset>(last) + 1}, std::string(rest.substr(1, last - 1))});
}

}  // namespace

void tokenize(Source& source) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.CPlusPlus17 = language.CPlusPlus20 = 1;
  language.LineComment = language.RawStringLiterals = language.DollarIdents = 1;
  const char* start = source.text.c_str();
  clang::Lexer lexer(clang::SourceLocation(), language, start, start, start + source.text.size());
  auto& tokens = source.tokens;
  clang::Token raw;
  for (lexer.LexFromRawLexer(raw); raw.isNot(clang::tok::eof); lexer.LexFromRawLexer(raw)) {
    std::string_view text(lexer.getBufferLocation() - raw.getLength(), raw.getLength());
    // A token at the very start of a continued line takes the backslash and the line break with it.
    while (text.starts_with("\\\n") || text.starts_with("\\\r\n")) text.remove_prefix(text.find('\n') + 1);
    Token token{text, static_cast<Offset>(text.data() - start), raw.is(clang::tok::raw_identifier),
                raw.isAtStartOfLine()};
    if (!token.starts_line && !tokens.empty()) {
      Token& previous = tokens.back();
      if (previous.starts_directive()) previous.directive = token.text;
      token.directive = previous.directive;
      if (previous.text == "include" && tokens.size() > 1 && tokens[tokens.size() - 2].starts_directive())
        add_include(source, token);
    }
    tokens.push_back(token);
  }
}

}  // namespace paddlify::cpp
