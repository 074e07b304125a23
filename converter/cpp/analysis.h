// Parses a project's files against torch's headers, which are read once for C++ and once for CUDA.
#pragma once

#include <vector>

#include "cpp/exchange.h"
#include "cpp/parser.h"

namespace paddlify::cpp {

// Clang's own headers, and the flags for CUDA with or without a toolkit.
Flags language_flags(bool is_cuda, const std::string& cuda_home);

// Fills the resolution of every file that uses torch. Returns the names of torch's macros.
StringSet resolve_project(std::vector<Source>& sources, const Job& job, const CppRules& rules);

}  // namespace paddlify::cpp
