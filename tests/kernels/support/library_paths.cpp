// Compiled for each executable, since the sanitized one loads sanitized libraries.
#include "support/backend.hpp"

namespace paddlify::testing {

std::string library_path(const std::string& kind) {
  if (kind == "cpu") return CPU_LIBRARY;
  if (kind == "emulated") return EMULATED_LIBRARY;
  if (kind == "cuda") return CUDA_LIBRARY;
  return CUDART_LIBRARY;
}

}  // namespace paddlify::testing
