// Writes the output without losing anything that is not ours.
#pragma once

#include <string>
#include <vector>

#include "project/files.h"
#include "report/report.h"

namespace paddlify {

// Throws UserError unless `output` is new, empty or an earlier output, and does not hold `source`.
void check_output_folder(const std::string& output, const std::string& source);

// Makes `output` hold `tree`. Only what the manifest lists, unchanged since, is replaced or removed.
// If anything else is in the way, throws UserError before changing a byte.
void write_output_folder(const std::string& output, const Tree& tree, unsigned jobs,
                         std::vector<Diagnostic>& diagnostics);

}  // namespace paddlify
