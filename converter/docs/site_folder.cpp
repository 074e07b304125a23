#include <sys/stat.h>
#include <unistd.h>

#include "docs/site.h"
#include "system/files.h"

namespace paddlify {
namespace {

std::string path_of(std::string_view folder, std::string_view file) { return concat({folder, "/", file}); }

bool is_ours(const std::string& folder, const std::string& file) {
  const std::string path = path_of(folder, file);
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         contains(first_part(read_file(path, 512), '\n'), site_marker(file));
}

// Ours are only ever of these kinds, so other files are not even opened.
bool is_obsolete(const std::string& folder, const std::string& file, const Site& site) {
  return !site.contains(file) && is_one_of(last_part(file), {"html", "css", "js"}) && is_ours(folder, file);
}

}  // namespace

std::string site_marker(std::string_view file) { return concat({"paddlify docs wrote ", file, "; do not edit it."}); }

void write_site(const std::string& folder, const Site& site) {
  make_folders(folder);
  for (const auto& [file, content] : site) {
    if (exists(path_of(folder, file)) && !is_ours(folder, file)) {
      throw UserError(concat({"nothing was written, because ", path_of(folder, file),
                              " is not paddlify's. Move it away, or choose another folder"}));
    }
  }
  for (const auto& [file, content] : site) {
    const std::string path = path_of(folder, file);
    if (!exists(path) || read_file(path) != content) write_entry(path, {.content = content});
  }
  for (const std::string& file : list_folder(folder)) {
    const std::string path = path_of(folder, file);
    if (is_obsolete(folder, file, site) && unlink(path.c_str()) != 0) throw_system_error("remove", path);
  }
}

std::vector<std::string> check_site(const std::string& folder, const Site& site) {
  std::vector<std::string> faults;
  for (const auto& [file, content] : site) {
    const std::string path = path_of(folder, file);
    if (!is_file(path)) {
      faults.push_back("missing: " + path);
    } else if (read_file(path) != content) {
      faults.push_back("stale: " + path);
    }
  }
  if (!is_folder(folder)) return faults;
  for (const std::string& file : list_folder(folder)) {
    if (is_obsolete(folder, file, site)) {
      faults.push_back("extra: " + path_of(folder, file));
    } else if (!site.contains(file) && file.ends_with(".html")) {
      faults.push_back(concat({"extra: ", path_of(folder, file), " (not paddlify's, so remove it yourself)"}));
    }
  }
  return faults;
}

}  // namespace paddlify
