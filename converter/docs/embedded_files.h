#pragma once

#include <string_view>
#include <vector>

namespace paddlify {

struct EmbeddedFile {
  std::string_view name;  // Its path in the checkout.
  std::string_view content;
};

// Reference data, the site's assets and the pages on diagnostics, compiled in by cmake/EmbedFiles.cmake.
std::vector<EmbeddedFile> documentation_files();

// Empty if there is no such file.
inline std::string_view documentation_file(std::string_view name) {
  for (const EmbeddedFile& file : documentation_files()) {
    if (file.name == name) return file.content;
  }
  return {};
}

}  // namespace paddlify
