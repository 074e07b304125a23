#include "system/paths.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "text/strings.h"

namespace paddlify {

namespace fs = std::filesystem;

void throw_system_error(std::string_view action, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw UserError(concat({"cannot ", action, " ", path, ": ", cause}));
}

std::string real_path(const std::string& path) {
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) resolved = fs::absolute(path).lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator item(path, error); !error && item != fs::directory_iterator(); item.increment(error)) {
    names.push_back(item->path().filename());
  }
  if (error) throw UserError(concat({"cannot read ", path, ": ", error.message()}));
  std::sort(names.begin(), names.end());
  return names;
}

std::string folder_of(const std::string& path) { return real_path(path.substr(0, path.rfind('/') + 1) + "."); }

bool exists(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

void make_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error == std::errc::not_a_directory || error == std::errc::file_exists) {
    throw UserError(concat({"cannot create ", path, ": it or a part of it exists and is not a folder"}));
  }
  if (error) throw UserError(concat({"cannot create ", path, ": ", error.message()}));
}

ScratchFolder::ScratchFolder() {
  const char* chosen = std::getenv("TMPDIR");
  path_ = concat({chosen != nullptr && *chosen != '\0' ? chosen : "/tmp", "/paddlify-XXXXXX"});
  if (mkdtemp(path_.data()) == nullptr) throw_system_error("create", path_);
}

ScratchFolder::ScratchFolder(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (mkdir(path_.c_str(), 0700) != 0) throw_system_error("create", path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace paddlify
