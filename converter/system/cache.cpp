#include "system/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "text/strings.h"

namespace paddlify {
namespace {

constexpr size_t kCachedResults = 4;

std::string cache_folder() {
  const char* chosen = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (chosen != nullptr && *chosen == '/') return concat({chosen, "/paddlify"});
  return home != nullptr && *home == '/' ? concat({home, "/.cache/paddlify"}) : "";
}

void remove_oldest(const std::string& folder) {
  std::vector<std::pair<time_t, std::string>> files;
  for (const std::string& name : list_folder(folder)) {
    std::string path = concat({folder, "/", name});
    struct stat status {};
    if (name.ends_with(".result") && stat(path.c_str(), &status) == 0)
      files.emplace_back(status.st_mtime, std::move(path));
  }
  std::sort(files.rbegin(), files.rend());
  for (size_t at = kCachedResults - 1; at < files.size(); ++at) unlink(files[at].second.c_str());
}

}  // namespace

// A file is named KEY.DIGEST.result, by the digests of its key and of its content.
Entry cached(std::string_view key, const std::function<std::string()>& make) {
  const std::string folder = cache_folder();
  if (folder.empty()) return {.content = make()};
  const std::string stem = digest_of(key) + ".";
  try {
    for (const std::string& name : list_folder(folder)) {
      if (!name.starts_with(stem)) continue;
      Entry stored{.origin = concat({folder, "/", name})};
      stored.digest = digest_of_file(stored.origin);
      if (name != concat({stem, stored.digest, ".result"})) continue;
      // It is read later, so no other run may take it for the oldest.
      utimensat(AT_FDCWD, stored.origin.c_str(), nullptr, 0);
      return stored;
    }
  } catch (const UserError&) {
    // Ignored: nothing is stored yet.
  }
  const std::string result = make();
  try {
    make_folders(folder);
    remove_oldest(folder);
    write_entry(concat({folder, "/", stem, digest_of(result), ".result"}), {.content = result});
  } catch (const UserError&) {
    // Ignored: the run does not depend on it.
  }
  return {.content = result};
}

}  // namespace paddlify
