// Running other programs.
#pragma once

#include <string>
#include <vector>

namespace paddlify {

struct Finished {
  int exit_code = 0;  // -1 if a signal ended it.
  std::string output;
};

enum class Errors : bool { Shown, Hidden };

// Waits for the program, which is looked up in PATH. Throws UserError if it cannot be started.
Finished run_program(std::vector<std::string> arguments, Errors errors = Errors::Shown);

}  // namespace paddlify
