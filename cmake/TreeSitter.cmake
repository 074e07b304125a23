# Builds tree-sitter and its Python grammar from pinned PyPI source archives. Distributions carry a runtime
# that is too old and no grammar. pip does the download, so the user's index and proxy settings apply.

set(PADDLIFY_DOWNLOAD_DIR ${PROJECT_BINARY_DIR}/downloads CACHE PATH
  "Where source archives are kept; fill it beforehand to build offline")
set(unpacked ${PROJECT_BINARY_DIR}/third_party)

# Sets `result` to a command that starts pip. Environments made by uv have none of their own.
function(paddlify_pip_command result)
  find_package(Python 3.9 QUIET COMPONENTS Interpreter)
  find_program(UV uv)
  find_program(PYTHON_ON_PATH python3)
  set(candidates "${Python_EXECUTABLE}|-m|pip" "${PYTHON_ON_PATH}|-m|pip" "${UV}|tool|run|pip")
  if(Python_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} -m venv ${unpacked}/pip OUTPUT_QUIET ERROR_QUIET)
    list(PREPEND candidates "${unpacked}/pip/bin/python|-m|pip")
  endif()
  foreach(candidate IN LISTS candidates)
    string(REPLACE "|" ";" command "${candidate}")
    execute_process(COMMAND ${command} --version RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(${result} ${command} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "pip is needed to download tree-sitter. Install uv, or run: sudo apt-get install python3-venv")
endfunction()

macro(paddlify_unpack name version sha256)
  if(NOT EXISTS ${unpacked}/${name}-${version}.done)
    set(archive ${PADDLIFY_DOWNLOAD_DIR}/${name}-${version}.tar.gz)
    if(NOT EXISTS ${archive})
      # pip's build isolation hides pip itself from child processes through these variables.
      unset(ENV{PYTHONPATH})
      unset(ENV{PIP_BUILD_TRACKER})
      if(NOT pip)
        paddlify_pip_command(pip)
      endif()
      message(STATUS "Downloading ${name} ${version}")
      file(WRITE ${unpacked}/requirement.txt "${name}==${version} --hash=sha256:${sha256}\n")
      execute_process(
        COMMAND ${pip} download --quiet --no-deps --no-binary ${name} --ignore-requires-python --require-hashes
                -r ${unpacked}/requirement.txt -d ${PADDLIFY_DOWNLOAD_DIR}
        RESULT_VARIABLE failed)
      if(failed)
        message(FATAL_ERROR "pip could not download ${name} ${version}. To build offline, save it as ${archive}")
      endif()
    endif()
    file(SHA256 ${archive} actual)
    if(NOT actual STREQUAL "${sha256}")
      message(FATAL_ERROR "${archive} does not have the pinned SHA-256. Delete it and configure again.")
    endif()
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${unpacked})
    file(TOUCH ${unpacked}/${name}-${version}.done)
  endif()
endmacro()

paddlify_unpack(tree_sitter 0.27.0 5ac47f29033af9c01b034f79f0234cde40d73a36976bce05256b3dbf05a2db4b)
paddlify_unpack(tree_sitter_python 0.25.0 b13e090f725f5b9c86aa455a268553c65cadf325471ad5b65cd29cac8a1a68ac)
# The 0.25.0 archive lacks its scanner. This one differs only on input that python/skeleton.cpp never produces.
paddlify_unpack(tree_sitter_python 0.23.6 354bfa0a2f9217431764a631516f85173e9711af2c13dbd796a8815acfe505d9)

set(core ${unpacked}/tree_sitter-0.27.0/tree_sitter/core/lib)
set(grammar ${unpacked}/tree_sitter_python-0.25.0/src)
add_library(tree_sitter STATIC ${core}/src/lib.c ${grammar}/parser.c ${unpacked}/tree_sitter_python-0.23.6/src/scanner.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${core}/include PRIVATE ${core}/src ${grammar})
# The scanner must allocate as the runtime does; see python/parser_memory.h.
target_compile_definitions(tree_sitter PRIVATE _DEFAULT_SOURCE TREE_SITTER_REUSE_ALLOCATOR)
set_target_properties(tree_sitter PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
