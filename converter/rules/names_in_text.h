// Dotted names that stand in text rather than in code: in configuration files, and in strings.
#pragma once

#include <functional>
#include <string_view>

#include "rules/rule_set.h"
#include "rules/translation.h"

namespace paddlify {

// Tells whether the output holds a package, as its own or through --with.
using HoldsPackage = std::function<bool(std::string_view)>;

// For a name that something is known to import, such as the value of `_target_`. It lies at `range`.
void convert_imported_name(std::string_view name, ByteRange range, const RuleSet& rules, const HoldsPackage& holds,
                           Translation& out);
// For any other name. It stays, since `eval` would need it as it is, and is reported if it is one of torch's.
void report_unexplained_name(std::string_view name, ByteRange range, const RuleSet& rules, Translation& out);

std::string needs_torch_message(std::string_view package);

}  // namespace paddlify
