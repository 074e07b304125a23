// The C++ rules as documentation.
#pragma once

#include <string_view>
#include <vector>

#include "docs/entry.h"
#include "rules/cpp_rules.h"

namespace paddlify {

// All of them, a fact for each kind of rule and for each scope of the runtime's headers.
std::vector<Fact> cpp_reference(const CppRules& rules, Wording say);

// About one name or header. Empty if it is not torch's.
std::vector<Fact> facts_about_cpp(const CppRules& rules, std::string_view name, Wording say);

}  // namespace paddlify
