// What git would ignore, by the .gitignore files of a project and of the repository around it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/strings.h"

namespace paddlify {

// The lines of one .gitignore.
class IgnoreFile {
 public:
  struct Pattern {
    std::string text;
    std::vector<std::string> parts;
    bool is_negated = false;
    bool needs_folder = false;
  };

  explicit IgnoreFile(std::string_view text);
  // The last pattern that matches `path`, which is relative to this file's folder; null if there is none.
  const Pattern* match(std::string_view path, bool is_folder) const;

 private:
  std::vector<Pattern> patterns_;
};

class IgnoreRules {
 public:
  // `root` is a real path.
  explicit IgnoreRules(const std::string& root);

  // The pattern that leaves out `path`, which is relative to the root; empty if there is none, or if git tracks it.
  // Folders must be asked about before their contents.
  std::string reason_to_ignore(const std::string& path, bool is_folder);

 private:
  std::string matching_pattern(std::string_view path, bool is_folder);
  bool is_tracked(const std::string& path);

  std::string root_;
  std::string top_;     // The work tree, or the root if its rules do not apply.
  std::string inside_;  // The way from there to the root.
  StringMap<IgnoreFile> files_;
  StringMap<std::string> entered_;    // Ignored folders that hold tracked files, with their patterns.
  std::optional<StringSet> tracked_;  // Files, and their folders.
};

}  // namespace paddlify
