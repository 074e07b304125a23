// What the converters of single files need to know about the whole output.
#pragma once

#include <string>
#include <vector>

#include "rules/names_in_text.h"

namespace paddlify {

struct FormatContext {
  const RuleSet& rules;
  HoldsPackage holds_package;
  std::string wheel;                   // The runtime's path in the output; empty if it does not come as a wheel.
  StringSet converted;                 // The distributions of --with, by their normalised names.
  std::vector<std::string> inherited;  // What those require.
};

}  // namespace paddlify
