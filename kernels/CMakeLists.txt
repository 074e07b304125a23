# Numerical kernels behind a C interface. They know no Paddle type, so one build serves every Paddle version.
# This folder also builds on its own, with no dependency but GoogleTest for its tests.
cmake_minimum_required(VERSION 3.22)
project(paddlify_kernels LANGUAGES CXX)

option(PADDLIFY_BUILD_TESTS "Build the GoogleTest suites" OFF)
option(PADDLIFY_WERROR "Treat compiler warnings as errors" ON)
option(PADDLIFY_CUDA "Build the CUDA kernels if a toolkit is found" ON)

include(cmake/Libraries.cmake)

# Draws must not depend on where a compiler chooses to fuse a multiply and an add.
file(GLOB host_sources CONFIGURE_DEPENDS random/*.cpp ordering/*.cpp)
paddlify_kernel_objects(paddlify_kernels_host "${host_sources}" -O3 -ffp-contract=off)

# Debug builds are optimised too, because every converted model runs through this library.
paddlify_cpu_library(paddlify_kernels -O2 $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
target_sources(paddlify_kernels PRIVATE $<TARGET_OBJECTS:paddlify_kernels_host>)
set(shipped paddlify_kernels)

if(PADDLIFY_CUDA)
  include(cmake/Cuda.cmake)
endif()
if(TARGET paddlify_kernels_cuda)
  list(APPEND shipped paddlify_kernels_cuda)
endif()

foreach(library IN LISTS shipped)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # A conda environment may bring an older libstdc++ than the one that we were built with.
    target_link_options(${library} PRIVATE -static-libstdc++ "LINKER:--as-needed,--exclude-libs,ALL")
  endif()
  install(TARGETS ${library} LIBRARY DESTINATION paddlify_rt/_kernels)
  if(NOT SKBUILD AND NOT PROJECT_IS_TOP_LEVEL)
    # The runtime is imported straight from the checkout. Renaming leaves running processes their mapped copy.
    set(copy "${CMAKE_CURRENT_SOURCE_DIR}/../runtime_ops/paddlify_rt/_kernels/lib${library}.so")
    add_custom_command(
      OUTPUT "${copy}"
      COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:${library}>" "${copy}.new.so"
      COMMAND "${CMAKE_COMMAND}" -E rename "${copy}.new.so" "${copy}"
      DEPENDS ${library}
      COMMENT "Copying ${library} into the runtime package"
      VERBATIM)
    add_custom_target(${library}_in_checkout ALL DEPENDS "${copy}")
  endif()
endforeach()

if(PADDLIFY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(../tests/kernels tests)
endif()
