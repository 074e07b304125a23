// The record of what a conversion wrote, by which a later one tells its own files from anyone else's.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace paddlify {

struct Recorded {
  std::string fingerprint;  // "folder", "link:DIGEST" or "file:DIGEST".
  uint32_t mode = 0644;     // Of a file.

  bool operator==(const Recorded&) const = default;
};
// By relative path.
using Manifest = std::map<std::string, Recorded>;

std::string render_manifest(const Manifest& manifest);
// `name` is for messages. Throws UserError, also for a path that leaves the folder.
Manifest parse_manifest(std::string_view name, std::string_view json);

}  // namespace paddlify
