// Which of a project's files include which, worked out without its build.
#pragma once

#include <vector>

#include "cpp/source.h"
#include "rules/cpp_rules.h"

namespace paddlify::cpp {

// Points each include at the project's file of that name, if it has one, and marks the files that use torch.
void link_includes(std::vector<Source>& sources, const CppRules& rules);

// `start`, and every file that it includes in any branch.
std::vector<size_t> reached_from(size_t start, const std::vector<Source>& sources);

}  // namespace paddlify::cpp
