// The record of what a conversion wrote, by which a later one tells its own files from anyone else's.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace paddlify {

// From a relative path to its fingerprint: "folder", "link:DIGEST" or "file:DIGEST".
using Manifest = std::map<std::string, std::string>;

std::string render_manifest(const Manifest& manifest);
// `name` is for messages. Throws UserError, also for a path that leaves the folder.
Manifest parse_manifest(std::string_view name, std::string_view json);

}  // namespace paddlify
