// Writes files aside, and moves them into place only once all are whole. So an interrupt or a full disk changes
// nothing.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "system/files.h"

namespace paddlify {

class Staging {
 public:
  // `folder` must be on the file system of the targets.
  explicit Staging(std::string folder) : folder_(std::move(folder)) {}

  // Both may be called from any thread. `hold` gives the path of a copy that goes nowhere.
  std::string hold(const std::string& target, const Entry& entry);
  void add(const std::string& target, const Entry& entry);
  // Is not interrupted. The targets' folders must exist.
  void commit();

 private:
  ScratchFolder folder_;
  std::atomic<size_t> serial_ = 0;
  std::mutex mutex_;
  std::vector<std::pair<std::string, std::string>> moves_;
};

// Does nothing if it exists.
void make_folder(const std::string& path, uint32_t mode = 0755);

}  // namespace paddlify
