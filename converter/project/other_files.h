// The files that are neither Python nor C++: hands each to the converter of its kind.
#pragma once

#include <set>
#include <vector>

#include "formats/context.h"
#include "project/edited_file.h"

namespace paddlify {

struct OtherFileFacts {
  bool needs_runtime = false;  // As far as the Python and C++ files tell.
  bool builds_extension = false;
  std::set<std::string> prepared_folders;  // Their setup.py asks for the runtime itself.
};

// Returns those that changed, or that have something to report.
std::vector<EditedFile> convert_other_files(std::vector<EditedFile> files, const FormatContext& context,
                                            const OtherFileFacts& facts, unsigned jobs);

}  // namespace paddlify
