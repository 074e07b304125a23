// Has the C++ front end convert the C++ and CUDA files that use torch.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "project/conversion.h"
#include "project/edited_file.h"

namespace paddlify {

bool is_cpp_file(std::string_view path);

// Takes every C++ file of the tree, and returns those that use torch. Throws UserError.
std::vector<EditedFile> convert_cpp_files(std::vector<EditedFile> files, const Request& request);

}  // namespace paddlify
