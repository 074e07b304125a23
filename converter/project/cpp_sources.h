// Has the C++ front end convert the C++ and CUDA files that use torch.
#pragma once

#include <vector>

#include "project/conversion.h"
#include "project/edited_file.h"

namespace paddlify {

// Takes every C++ file of the tree, and returns those that use torch. Throws UserError.
std::vector<EditedFile> convert_cpp_files(std::vector<EditedFile> files, const Request& request);

}  // namespace paddlify
