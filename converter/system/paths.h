// Folders and paths. Failures throw UserError, naming the path and the cause.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "system/interrupts.h"

namespace paddlify {

// With the cause that errno holds.
[[noreturn]] void throw_system_error(std::string_view action, std::string_view path);

// Absolute, with links resolved as far as the path exists.
std::string real_path(const std::string& path);
// The real path of the folder that holds `path`, which may itself be a link or be missing.
std::string folder_of(const std::string& path);
// True for a dangling link too.
bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_file(const std::string& path);
// Sorted.
std::vector<std::string> list_folder(const std::string& path);
void make_folders(const std::string& path);

// A folder that goes, with its contents, when this does; also on an interrupt.
class ScratchFolder {
 public:
  // Among the system's temporary files.
  ScratchFolder();
  // At `path`, in place of what a killed run left there.
  explicit ScratchFolder(std::string path);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

 private:
  DeferredInterrupts interrupts_;
  std::string path_;
};

}  // namespace paddlify
