// The files that build an extension: setup.py, the packaging files beside it, and CMake's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "project/edited_file.h"
#include "python/project_index.h"

namespace paddlify {

bool is_cmake_file(std::string_view path);
// Points `find_package(Torch)` at the runtime, and reports what else names torch's package.
void convert_cmake_file(EditedFile& file);

inline constexpr std::string_view kSetupRule = "setup.py";

// The first statement of a setup.py, by which it finds the runtime even in pip's empty environment.
std::optional<Edit> prepare_setup_script(const std::string& path, const Module& module);
// In a pyproject.toml or setup.cfg, asks for Paddle in place of torch.
void convert_packaging_file(EditedFile& file);
// Adds what the statement above runs, and a pyproject.toml beside `setup_script` if it has none.
void add_build_support(const std::string& setup_script, const std::string& runtime, Tree& tree);

}  // namespace paddlify
