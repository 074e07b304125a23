// Reading, writing and hashing files. Failures throw UserError, naming the path and the cause.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "system/paths.h"

namespace paddlify {

// Something to write.
struct Entry {
  enum class Type : uint8_t { File, Folder, Link };
  Type type = Type::File;
  uint32_t mode = 0644;
  std::string origin;                  // The file to copy, or a link's target.
  std::optional<std::string> content;  // Written instead of a copy.
  std::string package;                 // The --with package that it belongs to, if any.
  uint64_t size = 0;                   // Of the file to copy, when it was found.
  bool is_source = false;              // The converter reads it.
  std::string digest;                  // Of the file to copy, if it is known already.
};

std::string read_file(const std::string& path, size_t limit = SIZE_MAX);
std::string read_standard_input(size_t limit);
// Holds only a little of the file at a time.
bool file_contains(const std::string& path, std::initializer_list<std::string_view> any_of);

// Makes a file or link where there is none. Messages call it `name`. What is left after a failure is not removed.
void create_entry(const std::string& path, const Entry& entry, const std::string& name);
// Replaces `path` in one step: a reader sees the old file or the new one.
void write_entry(const std::string& path, const Entry& entry);

// Unpadded URL-safe Base64 of SHA-256, the form that a wheel's RECORD uses.
std::string digest_of(std::string_view bytes);
std::string digest_of_file(const std::string& path);

}  // namespace paddlify
