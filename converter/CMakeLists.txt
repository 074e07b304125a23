# Parsing dominates a run, and that is C. -O3 on this code only lengthens the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Most of the time of compiling and linting a file goes to standard headers, so files are compiled in batches.
option(CMAKE_UNITY_BUILD "Compile files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)

# Compiles files into the executable, so that it needs none beside it. Makes FUNCTION.cpp.
function(embed_files function header)
  list(JOIN ARGN "," names)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake)
  add_custom_command(OUTPUT ${function}.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${names} -DHEADER=${header}
            -DFUNCTION=paddlify::${function} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp -P ${script}
    DEPENDS ${paths} ${script}
    COMMENT "Embedding ${function}" VERBATIM)
  set_source_files_properties(${function}.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()

file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/mappings/*.json)
set(reference_files ${rule_files})
list(FILTER reference_files INCLUDE REGEX "^mappings/reference/")
set(cpp_rule_files ${rule_files})
list(FILTER cpp_rule_files INCLUDE REGEX "^mappings/cpp/")
list(REMOVE_ITEM rule_files mappings/schema.json ${reference_files} ${cpp_rule_files})
embed_files(builtin_cpp_rule_files rules/rule_loader.h ${cpp_rule_files})
embed_files(builtin_rule_files rules/rule_loader.h ${rule_files})
embed_files(locator_files project/dependencies.h converter/project/locate_packages.py)
embed_files(documentation_files docs/embedded_files.h ${reference_files} converter/docs/assets/search.js
  converter/docs/assets/site.css docs/diagnostics.md docs/diagnostics.zh-CN.md)
embed_files(report_files report/renderings.h converter/report/assets/report.css)

# The layers, each of which may use those before it.
set(sources "")
foreach(layer text system rules python formats report output project)
  file(GLOB layer_sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(APPEND sources ${layer_sources})
endforeach()
add_library(paddlify_converter STATIC ${sources} cpp/exchange.cpp
  builtin_rule_files.cpp builtin_cpp_rule_files.cpp locator_files.cpp report_files.cpp)
# Its library is slow to optimise, and its macros must not reach other files.
set_source_files_properties(text/toml.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-inline-functions")
target_include_directories(paddlify_converter SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_include_directories(paddlify_converter PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(paddlify_converter PUBLIC PADDLIFY_VERSION="${PROJECT_VERSION}")
target_link_libraries(paddlify_converter
  PUBLIC paddlify_warnings Threads::Threads
  PRIVATE tree_sitter nlohmann_json::nlohmann_json ZLIB::ZLIB OpenSSL::Crypto)

add_subdirectory(cpp)

add_library(paddlify_docs STATIC
  docs/catalog.cpp
  docs/cpp_reference.cpp
  docs/entry.cpp
  docs/example.cpp
  docs/explain.cpp
  docs/site.cpp
  docs/site_folder.cpp
  documentation_files.cpp)
target_link_libraries(paddlify_docs PUBLIC paddlify_converter PRIVATE nlohmann_json::nlohmann_json)

# These two run once and are slow to optimise. They are linked last, or the whole program would get their
# unoptimised copies of std::string's members.
add_library(paddlify_arguments STATIC cli/arguments.cpp cli/log.cpp)
target_compile_options(paddlify_arguments PRIVATE -O0)
# spdlog and fmt are used as headers alone, so the installed binary needs neither shared library.
target_compile_definitions(paddlify_arguments PRIVATE FMT_HEADER_ONLY)
target_link_libraries(paddlify_arguments PRIVATE paddlify_converter CLI11::CLI11 spdlog::spdlog_header_only)

add_executable(paddlify cli/completion_command.cpp cli/convert_command.cpp cli/installation.cpp cli/lookup_command.cpp
  cli/main.cpp cli/paconvert.cpp cli/settings.cpp cli/terminal.cpp)
target_link_libraries(paddlify PRIVATE paddlify_docs paddlify_converter paddlify_arguments)
target_link_options(paddlify PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
if(NOT SKBUILD)
  target_compile_definitions(paddlify PRIVATE PADDLIFY_CHECKOUT="${PROJECT_SOURCE_DIR}")
endif()
