#pragma once

#include "text/embedded_file.h"

namespace paddlify {

// Reference data, the site's assets and the pages on diagnostics, compiled in by cmake/EmbedFiles.cmake.
std::vector<EmbeddedFile> documentation_files();

// Empty if there is no such file.
inline std::string_view documentation_file(std::string_view name) { return find_embedded(documentation_files(), name); }

}  // namespace paddlify
