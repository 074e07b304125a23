// What the output is to hold.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "system/files.h"

namespace paddlify {

// By "/"-separated relative path, so a folder sorts before its contents.
using Tree = std::map<std::string, Entry>;

// The folder of the output that is ours: runtime, packages, and the records below.
inline constexpr std::string_view kSupportFolder = "_paddlify";
inline constexpr std::string_view kManifestPath = "_paddlify/manifest.json";
inline constexpr std::string_view kSourceMapPath = "_paddlify/source_map.json";
inline constexpr std::string_view kBaseFolder = "_paddlify/.base";
inline constexpr std::string_view kStagingFolder = "_paddlify/.staging";

inline std::string content_of(const Entry& entry) { return entry.content ? *entry.content : read_file(entry.origin); }

}  // namespace paddlify
