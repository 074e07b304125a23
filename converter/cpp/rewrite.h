// Turns one file's tokens into edits. Where Clang resolved a name, that decides; elsewhere its spelling does.
#pragma once

#include <vector>

#include "cpp/exchange.h"
#include "cpp/source.h"
#include "rules/cpp_rules.h"

namespace paddlify::cpp {

struct ProjectFacts {
  StringSet torch_macros;  // Less those that the project defines itself.
  bool binds_with_pybind = false;
};

ProjectFacts gather_facts(const std::vector<Source>& sources, StringSet torch_macros);

FileResult rewrite(const Source& source, const ProjectFacts& facts, const CppRules& rules);

}  // namespace paddlify::cpp
