#pragma once

#include "python/file_rewrite.h"
#include "python/project_index.h"

namespace paddlify {

// Decides every edit of one file. It depends on nothing but its arguments, so files convert in any order.
Translation translate(const Module& module, const ProjectIndex& index, const RuleSet& rules);

}  // namespace paddlify
