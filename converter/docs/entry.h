// One name's documentation in one language, as plain text that a page or a terminal lays out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "docs/catalog.h"

namespace paddlify {

enum class Language : uint8_t { English, Chinese };

// Picks one of two wordings. English stands in where there is no Chinese.
struct Wording {
  Language language = Language::English;

  std::string operator()(std::string_view english, std::string_view chinese) const {
    return std::string(language == Language::Chinese && !chinese.empty() ? chinese : english);
  }
  std::string operator()(const Note& note) const { return (*this)(note.english, note.chinese); }
  std::string operator()(Outcome outcome) const;
};

struct Line {
  std::string code, prose;  // Either may be empty; the code comes first.
};

struct Fact {
  std::string label;
  std::vector<Line> lines;
};

// Leaves out facts with nothing to say.
std::vector<Fact> facts_about(const Catalog& catalog, std::string_view name, Wording say);

struct Example {
  std::string before, after;
};

// Converts the examples of the name's rules, or else a use made from its signature.
// Throws UserError if a rule's example is not Python.
Example example_of(const Catalog& catalog, std::string_view name);

// A parameter in a signature such as "(input, /, *size, dim=0)".
struct Declared {
  std::string_view name;  // With its stars.
  bool is_required = false, is_keyword_only = false, takes_keyword = false;
};

std::vector<Declared> declared_parameters(std::string_view signature);

}  // namespace paddlify
