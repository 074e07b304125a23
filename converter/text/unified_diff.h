#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/edits.h"

namespace paddlify {

// A patch for `patch -p1`. The edits already say what changed, so no diff algorithm is needed.
std::string unified_diff(std::string_view path, std::string_view before, std::string_view after,
                         const std::vector<MappedEdit>& edits);

}  // namespace paddlify
