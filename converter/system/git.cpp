#include "system/git.h"

#include "system/paths.h"
#include "system/processes.h"
#include "text/strings.h"

namespace paddlify::git {
namespace {

Finished run_git(const std::string& folder, const std::vector<std::string>& arguments) {
  // A repository's own settings may name a monitor program, and the converter runs nothing of the input.
  std::vector<std::string> command{"git", "-C", folder, "-c", "core.fsmonitor=", "--literal-pathspecs"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  try {
    return run_program(command, Errors::Hidden);
  } catch (const UserError&) {
    return {-1};
  }
}

std::optional<std::vector<std::string>> listed_paths(const Finished& finished, size_t column) {
  if (finished.exit_code != 0) return std::nullopt;
  std::vector<std::string> paths;
  for (const auto record : split(finished.output, '\0')) paths.emplace_back(record.substr(column));
  return paths;
}

}  // namespace

std::string work_tree_of(std::string folder) {
  while (!folder.empty() && !exists(folder + "/.git")) folder.resize(parent_of(folder, '/').size());
  return folder;
}

std::optional<std::vector<std::string>> tracked_files(const std::string& folder) {
  return listed_paths(run_git(folder, {"ls-files", "-z", "--recurse-submodules"}), 0);
}

std::optional<std::vector<std::string>> uncommitted_files(const std::string& folder, const std::string& path) {
  return listed_paths(run_git(folder, {"status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal",
                                       "--ignore-submodules=none", "--", path}),
                      3);
}

std::optional<std::string> merge_files(const Side& ours, const Side& base, const Side& theirs) {
  Finished finished = run_git("/", {"merge-file", "-p", "--diff3", "-L", ours.label, "-L", base.label, "-L",
                                    theirs.label, ours.path, base.path, theirs.path});
  // The exit code counts the conflicts, up to 127.
  if (finished.exit_code < 0 || finished.exit_code > 127) return std::nullopt;
  return std::move(finished.output);
}

}  // namespace paddlify::git
