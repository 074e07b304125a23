// Makes pip requirements files install Paddle and the runtime instead of torch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "project/dependencies.h"
#include "rules/rule_set.h"

namespace paddlify {

inline constexpr std::string_view kPaddleRequirement = "paddlepaddle==3.3.1";

// `wheel` is the runtime's path in the output, or empty when it is bundled. Creates requirements.txt if need be.
void rewrite_requirements(Tree& tree, std::string_view wheel, const std::vector<Dependency>& dependencies,
                          const RuleSet& rules, std::vector<Diagnostic>& diagnostics);

}  // namespace paddlify
