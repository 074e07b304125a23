// Reduces Python source to the shortest text with the same syntax tree.
//
//     def f(size):  # note              def x(x):
//         return f"n={size:>4}"    ->    return f"{ x }"
//
// Comments, string contents and line breaks inside brackets go; names become `x`; a level of indentation becomes
// one space. tree-sitter parses that faster, never sees an encoding, and is spared the valid code that its grammar
// rejects. In turn this pass rejects the broken indentation that the grammar accepts.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "rules/outcome.h"
#include "text/edits.h"

namespace paddlify {

struct SyntaxError : std::runtime_error {
  SyntaxError(Offset at, const std::string& message) : std::runtime_error(message), offset(at) {}
  virtual Code code() const { return code::kSyntaxError; }
  Offset offset;
};

// The source may be valid, but is past a bound of python/limits.h.
struct LimitError : SyntaxError {
  using SyntaxError::SyntaxError;
  Code code() const override { return code::kOverLimit; }
};

// `what` is the construct that gave it away.
[[noreturn]] void throw_python_2(Offset at, std::string_view what);

// Where comments can be added. All lists are sorted.
struct LineLayout {
  std::vector<Offset> logical_starts;  // The start of each physical line that begins a logical one.
  struct End {
    Offset offset;
    bool has_comment;
  };
  std::vector<End> ends;  // Line ends outside strings and not after a backslash; always the end of the file too.
  std::vector<ByteRange> skipped;  // What comments ask to leave alone: logical lines from the comment on, or the file.
  bool skips_file = false;
  std::vector<ByteRange> unknown_directives;
};

struct Skeleton {
  std::string text;
  std::vector<ByteRange> origins;  // For each byte of `text`, the source token that it stands for.
  LineLayout layout;
};

// Throws SyntaxError.
Skeleton make_skeleton(std::string_view source);

// The next token at or after `offset`, which must lie between tokens.
Offset next_token(std::string_view source, Offset offset);

}  // namespace paddlify
