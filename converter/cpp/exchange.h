// What `paddlify` asks of `paddlify-cpp`, and what comes back. Both ends are of one release.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/translation.h"

namespace paddlify::cpp {

struct Job {
  std::vector<std::string> files;  // Every C++ file of the project, by absolute path.
  std::vector<std::string> rule_files;
  std::vector<std::string> flags;          // The user's -I and -D.
  std::vector<std::string> torch_folders;  // Where torch's headers are. Without any, names go by their spelling.
  std::string python_folder, cuda_home;    // Either may be empty.
  std::string compile_commands, scratch_folder;
  unsigned jobs = 1;
};

struct FileResult : Translation {
  bool uses_torch = false;
};

// The encoding keeps any bytes, as paths and source text need.
std::string encode(const Job& job);
std::string encode(const std::vector<FileResult>& results);
Job decode_job(std::string_view bytes);
// In the order of Job::files.
std::vector<FileResult> decode_results(std::string_view bytes);

}  // namespace paddlify::cpp
