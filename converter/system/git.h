// The few questions that only git can answer. Paths are relative to `folder`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace paddlify::git {

// The nearest folder at or above the real path `folder` that holds a .git; empty if there is none.
std::string work_tree_of(std::string folder);

// Both give nothing outside a work tree, or without git.
std::optional<std::vector<std::string>> tracked_files(const std::string& folder);
// The modified, staged and untracked files at or below `path`, relative to the work tree.
std::optional<std::vector<std::string>> uncommitted_files(const std::string& folder, const std::string& path);

struct Side {
  std::string label, path;
};
// The merged text, with marks where they conflict. Nothing if a file is binary, or without git.
std::optional<std::string> merge_files(const Side& ours, const Side& base, const Side& theirs);

}  // namespace paddlify::git
