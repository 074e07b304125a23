// Tells what a file is, by its name or else by its first lines.
#pragma once

#include <cstdint>
#include <string_view>

#include "system/files.h"

namespace paddlify {

enum class FileKind : uint8_t {
  Data,
  Python,
  LikePython,  // It has no extension and imports torch. If it does not parse, it is prose.
  Notebook,
  Cpp,
  CMake,
  Requirements,
  TomlPackaging,
  IniPackaging,
  Commands,  // Shell scripts, Makefiles and Dockerfiles.
  Yaml,      // Configuration, commands or a conda environment.
  Configuration,
  Lock,
  OtherCode,  // Cython, HIP, Metal and SYCL.
  Library,
};

inline bool holds_python(FileKind kind) {
  return kind == FileKind::Python || kind == FileKind::LikePython || kind == FileKind::Notebook;
}

FileKind kind_of(std::string_view path, const Entry& entry);

}  // namespace paddlify
