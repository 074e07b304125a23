// The system's LAPACK, as an oracle and as a stand-in for cuSOLVER. It is loaded by name, so nothing links it.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <type_traits>

#include "common/paddlify_kernel.h"

namespace paddlify::testing {

// Calls the routine for a dtype: `lapack(PADDLIFY_FLOAT64, "sytrf", "L", order, matrix, ...)` is dsytrf.
template <class... Arguments>
void lapack(paddlify_dtype dtype, const char* routine, Arguments... arguments) {
  static void* const library = dlopen("liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
  const std::string name = "sd??cz"[dtype] + std::string(routine) + "_";
  void* function = library == nullptr ? nullptr : dlsym(library, name.c_str());
  if (function == nullptr) throw std::runtime_error("the tests need " + name + " from liblapack.so.3");
  const auto address = []<class T>(T& argument) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      return &argument;
    }
  };
  // Fortran takes the lengths of its strings last. No routine used here has more than two.
  using Routine = void(decltype(address(arguments))..., std::size_t, std::size_t);
  reinterpret_cast<Routine*>(function)(address(arguments)..., 1, 1);
}

}  // namespace paddlify::testing
