#include "output/in_place.h"

#include <unistd.h>

#include "output/staging.h"
#include "system/git.h"
#include "system/threads.h"
#include "text/strings.h"

namespace paddlify {
namespace {

std::string root_of(const std::string& source) { return is_folder(source) ? real_path(source) : folder_of(source); }

[[noreturn]] void refuse_in_place(std::string_view cause, std::vector<std::string> paths) {
  const size_t more = paths.size() - std::min<size_t>(paths.size(), 5);
  paths.resize(paths.size() - more);
  throw UserError(concat({"nothing was written, because --in-place needs ", cause, ": ", joined(paths),
                          more == 0 ? "" : concat({" and ", std::to_string(more), " more"}),
                          ". Commit them, or write a copy with -o"}));
}

bool differs_on_disk(const std::string& path, const Entry& entry) {
  if (entry.type == Entry::Type::Folder || !exists(path)) return entry.type != Entry::Type::Folder;
  if (entry.type == Entry::Type::Link || (!entry.content && real_path(entry.origin) == real_path(path))) return false;
  return !is_file(path) || read_file(path) != content_of(entry);
}

}  // namespace

void check_clean_work_tree(const std::string& source) {
  const auto changed =
      git::uncommitted_files(root_of(source), is_folder(source) ? "." : std::string(last_part(source, '/')));
  if (!changed) {
    throw UserError(
        concat({"--in-place needs git to undo it, and ", source, " is in no git work tree that git can read"}));
  }
  if (!changed->empty()) refuse_in_place("a clean git tree, and these are not committed", *changed);
}

void write_in_place(const std::string& source, const Tree& tree, unsigned jobs) {
  const std::string root = root_of(source);
  const auto listed = git::tracked_files(root).value_or(std::vector<std::string>{});
  const StringSet tracked(listed.begin(), listed.end());
  std::vector<std::pair<std::string, const Entry*>> changes;
  std::vector<std::string> untracked;
  for (const auto& [path, entry] : tree) {
    std::string target = concat({root, "/", path});
    if (!differs_on_disk(target, entry)) continue;
    if (exists(target) && !tracked.contains(path)) untracked.push_back(path);
    changes.emplace_back(std::move(target), &entry);
  }
  if (!untracked.empty()) refuse_in_place("git to have each file that it replaces, and git ignores these", untracked);
  if (changes.empty()) return;

  Staging staging(concat({root, "/.paddlify-staging-", std::to_string(getpid())}));
  parallel_for(changes.size(), jobs, [&](size_t at) { staging.add(changes[at].first, *changes[at].second); });
  for (const auto& [target, entry] : changes) make_folders(std::string(parent_of(target, '/')));
  staging.commit();
}

}  // namespace paddlify
