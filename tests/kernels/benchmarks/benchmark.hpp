// Registers a kernel with the benchmark that times it on the GPU beside the CPU.
#pragma once

#include <functional>

#include "support/backend.hpp"

namespace paddlify::testing {

// Makes the arrays on a backend, and returns one call of the kernel.
using Preparation = std::function<std::function<std::string()>(const Backend&)>;

// `const Benchmark name("what, at what size", [](const Backend& backend) { ...; return [=, &backend] { ... }; });`
struct Benchmark {
  Benchmark(const char* name, Preparation prepare);
};

}  // namespace paddlify::testing
