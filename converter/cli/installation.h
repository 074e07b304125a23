#pragma once

#include <string>
#include <vector>

namespace paddlify {

// The paddlify_rt folder that came with this executable; empty if there is none.
std::string find_runtime();

// Where paddlify-cpp is, if it was built.
std::string find_cpp_front_end();

// The interpreter of the environment that paddlify is installed in, if it has one.
std::string default_python();

// Replaces this process with `paddlify check`, which is written in Python.
[[noreturn]] void become_checker(const std::vector<std::string>& arguments);
[[noreturn]] void become_weights_tool(const std::vector<std::string>& arguments);

}  // namespace paddlify
