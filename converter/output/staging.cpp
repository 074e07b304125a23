#include "output/staging.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "text/strings.h"

namespace paddlify {

std::string Staging::hold(const std::string& target, const Entry& entry) {
  std::string path = concat({folder_.path(), "/", std::to_string(serial_++)});
  create_entry(path, entry, target);
  return path;
}

void Staging::add(const std::string& target, const Entry& entry) {
  std::string path = hold(target, entry);
  const std::lock_guard lock(mutex_);
  moves_.emplace_back(std::move(path), target);
}

void Staging::commit() {
  for (const auto& [path, target] : moves_) {
    if (std::rename(path.c_str(), target.c_str()) != 0) throw_system_error("write", target);
  }
  moves_.clear();
}

void make_folder(const std::string& path, uint32_t mode) {
  if (mkdir(path.c_str(), mode | 0700U) != 0 && errno != EEXIST) throw_system_error("create", path);
}

}  // namespace paddlify
