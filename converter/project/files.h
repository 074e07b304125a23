// File access, hashing and the thread pool. Failures throw UserError, naming the path and the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace paddlify {

// The folder of the output that is ours: runtime, packages, source map and manifest.
inline constexpr std::string_view kSupportFolder = "_paddlify";
inline constexpr std::string_view kManifestPath = "_paddlify/manifest.json";

// Something to put in the output.
struct Entry {
  enum class Type : uint8_t { File, Folder, Link };
  Type type = Type::File;
  uint32_t mode = 0644;
  std::string origin;                  // The file to copy, or a link's target.
  std::optional<std::string> content;  // Written instead of a copy.
  std::string package;                 // The --with package that it belongs to, if any.
};
// By "/"-separated relative path, so a folder sorts before its contents.
using Tree = std::map<std::string, Entry>;

[[noreturn]] void throw_system_error(std::string_view action, std::string_view path);

std::string read_file(const std::string& path, size_t limit = SIZE_MAX);
// Replaces `path` in one step: a reader sees the old file or the new one.
void write_entry(const std::string& path, const Entry& entry);

// Unpadded URL-safe Base64 of SHA-256, the form that a wheel's RECORD uses.
std::string digest_of(std::string_view bytes);
std::string digest_of_file(const std::string& path);

// Calls `work` for 0 to count - 1 on up to `jobs` threads. Rethrows the exception of the lowest index.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace paddlify
