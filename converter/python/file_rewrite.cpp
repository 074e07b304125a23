#include "python/file_rewrite.h"

#include <algorithm>

#include "rules/directives.h"

namespace paddlify {

void FileRewrite::replace(ByteRange range, std::string text, std::string_view rule, Layer layer) {
  result_.edits.push_back({range, std::move(text), std::string(rule), layer});
}

void FileRewrite::report(Code code, Node node, std::string_view subject, std::string message) {
  result_.findings.push_back({code, node.range(), std::move(message), std::string(subject)});
}

void FileRewrite::manual(Code code, Node node, std::string_view name, std::string message) {
  count(name, Outcome::Manual);
  report(code, node, name, std::move(message));
  // A line that has a comment of its own keeps it as it is; ours goes above.
  // An import may be rewritten as a whole, so there the comment waits for its end.
  const auto end = line_end(node.parent().is(Syntax::ImportFrom) ? node.parent().end() : node.begin());
  std::string& comment =
      end.has_comment ? leading_comments_[logical_line_start(node.begin())] : trailing_comments_[end.offset];
  const std::string note = concat({"paddlify[", code.id, "] ", name});
  if (!contains(comment + ";", note + ";")) comment += (comment.empty() ? "# " : "; ") + note;
}

Offset FileRewrite::logical_line_start(Offset offset) const {
  const auto& starts = tree_.layout().logical_starts;
  return *(std::upper_bound(starts.begin(), starts.end(), offset) - 1);
}

LineLayout::End FileRewrite::line_end(Offset offset) const {
  const auto& ends = tree_.layout().ends;
  return *std::partition_point(ends.begin(), ends.end(),
                               [&](const LineLayout::End& end) { return end.offset < offset; });
}

// f"{x.max()=}" prints its own source, so an edit inside it would change the output.
// It becomes f"x.max()={rt.max(x)!r}".
void FileRewrite::keep_debug_field_labels() {
  const auto source = tree_.source();
  const size_t edit_count = result_.edits.size();
  for (uint32_t id = 1; id < tree_.size(); ++id) {
    const Node field = tree_.node(id);
    if (!field.is(Syntax::Interpolation)) continue;
    const Offset equals = next_token(source, field.first_child().end());
    const auto is_inside = [&](const Edit& edit) {
      return ByteRange{field.begin(), equals}.contains(edit.range.begin);
    };
    const auto edits = result_.edits.begin();
    if (source[equals] != '=' || std::none_of(edits, edits + static_cast<ptrdiff_t>(edit_count), is_inside)) continue;
    const Offset after = next_token(source, equals + 1);
    const auto string = field.parent().text();
    const auto opening = string.substr(0, string_contents(field.parent()).begin - field.parent().begin());
    std::string label;
    // Python reads every line ending as "\n".
    for (const char c : replaced(replaced(ByteRange{field.begin() + 1, after}.of(source), "\r\n", "\n"), "\r", "\n")) {
      // Only Python 3.12 lets a field hold these, and as text they need escaping.
      if (c == '\\' || c == '\n' || (c == string.back() && !opening.ends_with(std::string(3, c)))) {
        label += concat({"{chr(", std::to_string(static_cast<int>(c)), ")}"});
      } else {
        label.append(c == '{' || c == '}' ? 2 : 1, c);
      }
    }
    insert(field.begin(), label, "f-string");
    replace({equals, after}, source[after] == '}' ? "!r" : "", "f-string");
  }
}

void FileRewrite::add_comments() {
  const auto source = tree_.source();
  for (const auto& [offset, text] : trailing_comments_) insert(offset, "  " + text, "comment", Layer::TrailingComment);
  for (const auto& [offset, text] : leading_comments_) {
    const auto indent = source.substr(offset, source.find_first_not_of(" \t", offset) - offset);
    insert(offset, concat({indent, text, line_ending(source)}), "comment", Layer::CommentLine);
  }
}

Translation FileRewrite::finish() && {
  keep_debug_field_labels();
  add_comments();
  for (const ByteRange comment : tree_.layout().unknown_directives) {
    result_.findings.push_back({code::kUnknownDirective, comment, std::string(kUnknownDirectiveMessage)});
  }
  return std::move(result_);
}

std::optional<std::string> quote_at(Node node, std::string_view text) {
  std::string usable = "\"'";
  for (; node; node = node.parent()) {
    if (!node.is(Syntax::String)) continue;
    const bool is_triple = node.end() - string_contents(node).end == 3;
    if (!is_triple) std::erase(usable, node.text().back());
  }
  if (usable.empty()) return std::nullopt;
  return usable.front() + std::string(text) + usable.front();
}

bool is_in_f_string(Node node) {
  while (node && !node.is(Syntax::Interpolation)) node = node.parent();
  return static_cast<bool>(node);
}

bool is_one_line(std::string_view text) { return !contains_any(text, "\r\n"); }

}  // namespace paddlify
