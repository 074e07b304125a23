#pragma once

#include <string_view>
#include <vector>

namespace paddlify {

struct RuleSet;

inline constexpr size_t kLargestRuleFile = size_t{16} << 20U;

struct RuleFile {
  std::string_view name;
  std::string_view json;
};

// The contents of mappings/, compiled in by cmake/EmbedFiles.cmake.
std::vector<RuleFile> builtin_rule_files();
// Those of mappings/cpp/, which a run without C++ need not read.
std::vector<RuleFile> builtin_cpp_rule_files();

// Validates `file` and adds it to `rules`, replacing what earlier files said about the same names.
// Throws UserError naming the file, the entry and the fault.
void load_rules(const RuleFile& file, RuleSet& rules);

}  // namespace paddlify
