// Writes the output without losing anything that is not ours.
#pragma once

#include <string>
#include <vector>

#include "output/tree.h"
#include "report/report.h"
#include "system/progress.h"

namespace paddlify {

// Throws UserError unless `output` is new, empty or an earlier output, and does not hold `source`.
void check_output_folder(const std::string& output, const std::string& source);

// Makes `output`, a real path, hold `tree`. What the manifest lists, unchanged since, is replaced or removed, and
// edited files are merged. If a folder and a file would have to share a name, throws UserError before changing a byte.
void write_output_folder(const std::string& output, const Tree& tree, unsigned jobs, Progress& progress,
                         std::vector<Diagnostic>& diagnostics);

}  // namespace paddlify
