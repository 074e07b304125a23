cmake_minimum_required(VERSION 3.22)

# pyproject.toml holds the one copy of the version.
file(STRINGS pyproject.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(paddlify VERSION ${version} LANGUAGES C CXX)

option(PADDLIFY_BUILD_TESTS "Build the GoogleTest suites" OFF)
option(PADDLIFY_FUZZ "Build the fuzzer in place of the kernels; see scripts/fuzz.sh" OFF)
option(PADDLIFY_WERROR "Treat compiler warnings as errors" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_library(paddlify_warnings INTERFACE)
target_compile_options(paddlify_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
  $<$<BOOL:${PADDLIFY_WERROR}>:-Werror>)

include(cmake/Dependencies.cmake)
include(cmake/TreeSitter.cmake)

if(PADDLIFY_BUILD_TESTS)
  enable_testing()
endif()
add_subdirectory(converter)
if(PADDLIFY_FUZZ)
  add_executable(paddlify_fuzz tests/fuzz/readers.cpp)
  target_link_libraries(paddlify_fuzz PRIVATE paddlify_converter -fsanitize=fuzzer)
else()
  add_subdirectory(kernels)
endif()
if(PADDLIFY_BUILD_TESTS)
  add_subdirectory(tests/converter)
  add_executable(paddlify_parse_only benchmarks/parse_only.cpp)
  target_link_libraries(paddlify_parse_only PRIVATE paddlify_converter tree_sitter)
endif()

if(SKBUILD)
  # The executable itself is the wheel's script, so `paddlify` starts no interpreter.
  install(TARGETS paddlify RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  # `paddlify check --rules` runs their examples.
  file(GLOB mappings_with_examples mappings/*.json)
  install(FILES ${mappings_with_examples} DESTINATION paddlify_check/mappings)
endif()
