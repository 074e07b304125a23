// TOML documents, with the place of each key and value. Only toml.cpp sees the library, which is slow to compile.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"

namespace paddlify {

struct TomlValue {
  enum class Type : uint8_t { Table, Array, String, Integer, Boolean, Other };
  Type type = Type::Other;
  std::string key;  // Empty in an array.
  ByteRange key_range, range;
  std::string text;    // Of a string.
  int64_t number = 0;  // Of an integer or a boolean.
  std::vector<TomlValue> children;

  const TomlValue* find(std::string_view name) const;
};

struct TomlError : std::runtime_error {
  TomlError(Offset at, const std::string& message) : std::runtime_error(message), offset(at) {}
  Offset offset;
};

// Throws TomlError.
TomlValue parse_toml(std::string_view text);

}  // namespace paddlify
