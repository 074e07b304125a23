// Collects what the passes decide about one file: edits, findings and counts.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "python/syntax_tree.h"
#include "rules/translation.h"

namespace paddlify {

class FileRewrite {
 public:
  explicit FileRewrite(const SyntaxTree& tree) : tree_(tree) {}

  void replace(ByteRange range, std::string text, std::string_view rule, Layer layer = Layer::Code);
  void insert(Offset offset, std::string text, std::string_view rule, Layer layer = Layer::Code) {
    replace({offset, offset}, std::move(text), rule, layer);
  }

  void count(std::string_view name, Outcome outcome) { result_.count(name, outcome); }
  void report(Code code, Node node, std::string_view subject, std::string message);
  // Counts, reports and comments on a use that needs a human.
  void manual(Code code, Node node, std::string_view name, std::string message);

  // The start of the logical line that holds `offset`, and the first line end after it.
  Offset logical_line_start(Offset offset) const;
  LineLayout::End line_end(Offset offset) const;

  Translation finish() &&;

 private:
  void keep_debug_field_labels();
  void add_comments();

  const SyntaxTree& tree_;
  Translation result_;
  std::map<Offset, std::string> trailing_comments_, leading_comments_;
};

// `text` as a string literal that may stand at `node`; nothing if f-strings around it use up both quotes.
std::optional<std::string> quote_at(Node node, std::string_view text);
bool is_in_f_string(Node node);
// True if replacing `text` wholesale loses no comment and no line.
bool is_one_line(std::string_view text);

}  // namespace paddlify
