# Finds the system libraries, and names every missing one in a single message.

set(missing_packages "")
macro(paddlify_find name debian_package)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

# Only SHA-256 is used: linked statically, it spares the wheel a tie to one OpenSSL release.
set(OPENSSL_USE_STATIC_LIBS ON)

find_package(Threads REQUIRED)
paddlify_find(nlohmann_json nlohmann-json3-dev CONFIG)
paddlify_find(CLI11 libcli11-dev CONFIG)
paddlify_find(spdlog libspdlog-dev CONFIG)
paddlify_find(ZLIB zlib1g-dev)
paddlify_find(OpenSSL libssl-dev COMPONENTS Crypto)
# As headers alone: its CMake package would link a shared library.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h)
if(NOT TOMLPLUSPLUS_INCLUDE_DIR)
  list(APPEND missing_packages libtomlplusplus-dev)
endif()
if(PADDLIFY_BUILD_TESTS)
  paddlify_find(GTest libgtest-dev CONFIG)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "paddlify needs C++ libraries that were not found. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install ${missing_packages}\n"
    "Elsewhere, install the same libraries and name their prefix in CMAKE_PREFIX_PATH.")
endif()
