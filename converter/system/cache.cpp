#include "system/cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "system/files.h"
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

// A file holds the result and then its digest.
std::string cached(std::string_view key, const std::function<std::string()>& make) {
  const std::string folder = cache_folder();
  if (folder.empty()) return make();
  const std::string name = digest_of(key);
  const std::string path = concat({folder, "/", name, ".result"});
  try {
    std::string stored = read_file(path);
    const size_t size = stored.size() - std::min(stored.size(), name.size());
    if (stored.substr(size) == digest_of(std::string_view(stored).substr(0, size)))
      return std::move(stored.erase(size));
  } catch (const UserError&) {
    // Ignored: it is not made yet.
  }
  std::string result = make();
  try {
    make_folders(folder);
    remove_oldest(folder);
    write_entry(path, {.content = result + digest_of(result)});
  } catch (const UserError&) {
    // Ignored: the run does not depend on it.
  }
  return result;
}

}  // namespace paddlify
