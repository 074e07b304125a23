# Parsing dominates a run, and that is C. -O3 on this code only lengthens the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Most of the time of compiling and linting a file goes to standard headers, so files are compiled in batches.
set(CMAKE_UNITY_BUILD ON)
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

add_library(paddlify_converter STATIC
  text/edits.cpp
  text/strings.cpp
  text/unified_diff.cpp
  rules/call_template.cpp
  rules/cpp_rules.cpp
  rules/rule_loader.cpp
  rules/rule_set.cpp
  rules/signature.cpp
  builtin_rule_files.cpp
  builtin_cpp_rule_files.cpp
  locator_files.cpp
  cpp/exchange.cpp
  python/api_uses.cpp
  python/file_rewrite.cpp
  python/import_statements.cpp
  python/importer.cpp
  python/names.cpp
  python/parser_memory.cpp
  python/probes.cpp
  python/project_index.cpp
  python/replacements.cpp
  python/rule_cases.cpp
  python/scopes.cpp
  python/skeleton.cpp
  python/syntax_tree.cpp
  python/tensor_uses.cpp
  python/translate.cpp
  python/value_kinds.cpp
  report/json_report.cpp
  report/text_report.cpp
  project/build_files.cpp
  project/bundling.cpp
  project/conversion.cpp
  project/cpp_sources.cpp
  project/dependencies.cpp
  project/edited_file.cpp
  project/files.cpp
  project/manifest.cpp
  project/output_folder.cpp
  project/package_parts.cpp
  project/processes.cpp
  project/requirements.cpp
  project/runtime_package.cpp
  project/source_tree.cpp)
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

add_executable(paddlify cli/arguments.cpp cli/installation.cpp cli/log.cpp cli/main.cpp)
# spdlog and fmt are used as headers alone, so the installed binary needs neither shared library.
target_compile_definitions(paddlify PRIVATE FMT_HEADER_ONLY)
target_link_libraries(paddlify PRIVATE paddlify_docs CLI11::CLI11 spdlog::spdlog_header_only)
target_link_options(paddlify PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
# These two run once and are slow to optimise.
set_source_files_properties(cli/arguments.cpp cli/log.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(NOT SKBUILD)
  set_source_files_properties(cli/installation.cpp PROPERTIES
    COMPILE_DEFINITIONS PADDLIFY_CHECKOUT="${PROJECT_SOURCE_DIR}")
endif()
