// Lets a command line written for PaConvert run with only the program's name changed.
#pragma once

#include <string>
#include <vector>

namespace paddlify {

bool is_paconvert_command(const std::vector<std::string>& words);
// Says which command it gives. Throws UserError, with our equivalent, for a flag that has no counterpart.
std::vector<std::string> from_paconvert_command(const std::vector<std::string>& words);

}  // namespace paddlify
