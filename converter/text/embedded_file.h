// Files that cmake/EmbedFiles.cmake compiles into the executable.
#pragma once

#include <string_view>
#include <vector>

namespace paddlify {

struct EmbeddedFile {
  std::string_view name;  // Its path in the checkout.
  std::string_view content;
};

// Empty if there is no such file.
inline std::string_view find_embedded(const std::vector<EmbeddedFile>& files, std::string_view name) {
  for (const EmbeddedFile& file : files) {
    if (file.name == name) return file.content;
  }
  return {};
}

}  // namespace paddlify
