// One C++ file: its tokens as written, and what Clang made of them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"

namespace paddlify::cpp {

// Comments are left out. Macro bodies and every branch of an `#if` are in.
struct Token {
  std::string_view text;
  Offset begin = 0;
  bool is_word = false;
  bool starts_line = false;
  std::string_view directive;  // "include", "define" and so on, for all the tokens of such a line.

  Offset end() const { return begin + static_cast<Offset>(text.size()); }
  bool starts_directive() const { return starts_line && text == "#"; }
};

struct Include {
  ByteRange range;  // Of the name, with its quotes or brackets.
  std::string name;
  std::optional<size_t> file;  // The project's own file of that name.
  std::string folder;          // The one in which `name` leads to that file.
};

// By the offset at which a name is spelled.
struct Resolution {
  std::map<Offset, std::string> names;  // torch's declarations, each by its qualified name.
  std::set<Offset> members;             // Those among them that follow `.` or `->`.
  std::set<Offset> foreign;             // Spelled like a namespace of torch's, but something else.
  std::set<Offset> additions;           // What the project itself declares inside torch's namespaces.
  std::map<Offset, std::string> problems;
  bool is_parsed = false;

  void merge(Resolution&& other) {
    names.merge(other.names);
    members.merge(other.members);
    foreign.merge(other.foreign);
    additions.merge(other.additions);
    problems.merge(other.problems);
    is_parsed |= other.is_parsed;
  }
};

struct Source {
  std::string path, text;
  std::vector<Token> tokens;  // They point into `text`.
  std::vector<Include> includes;
  Resolution resolution;
  bool uses_torch = false;       // Or is included by a file that does.
  bool reaches_tensors = false;  // It includes the tensor class, itself or through others.

  bool is_cuda() const { return path.ends_with(".cu") || path.ends_with(".cuh"); }
};

// Fills `tokens` and `includes`, though not where those lead.
void tokenize(Source& source);

}  // namespace paddlify::cpp
