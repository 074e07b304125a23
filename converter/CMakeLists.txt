# Parsing dominates a run, and that is C. -O3 on this code only lengthens the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/mappings/*.json)
set(embedded_rules ${CMAKE_CURRENT_BINARY_DIR}/builtin_rules.cpp)
add_custom_command(OUTPUT ${embedded_rules}
  COMMAND ${CMAKE_COMMAND} -DMAPPINGS=${PROJECT_SOURCE_DIR}/mappings -DOUTPUT=${embedded_rules}
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
  DEPENDS ${rule_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedRules.cmake
  COMMENT "Embedding the rule files" VERBATIM)
set_source_files_properties(${embedded_rules} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

add_library(paddlify_converter STATIC
  text/edits.cpp
  text/strings.cpp
  text/unified_diff.cpp
  rules/call_template.cpp
  rules/rule_loader.cpp
  rules/rule_set.cpp
  rules/signature.cpp
  ${embedded_rules}
  python/api_uses.cpp
  python/file_rewrite.cpp
  python/import_statements.cpp
  python/importer.cpp
  python/names.cpp
  python/parser_memory.cpp
  python/project_index.cpp
  python/rule_cases.cpp
  python/scopes.cpp
  python/skeleton.cpp
  python/syntax_tree.cpp
  python/tensor_uses.cpp
  python/translate.cpp
  python/value_kinds.cpp
  report/json_report.cpp
  report/text_report.cpp
  project/bundling.cpp
  project/conversion.cpp
  project/dependencies.cpp
  project/files.cpp
  project/manifest.cpp
  project/output_folder.cpp
  project/requirements.cpp
  project/runtime_package.cpp
  project/source_tree.cpp)
target_include_directories(paddlify_converter PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(paddlify_converter PUBLIC PADDLIFY_VERSION="${PROJECT_VERSION}")
target_link_libraries(paddlify_converter
  PUBLIC paddlify_warnings Threads::Threads
  PRIVATE tree_sitter nlohmann_json::nlohmann_json ZLIB::ZLIB OpenSSL::Crypto)

add_executable(paddlify cli/arguments.cpp cli/installation.cpp cli/log.cpp cli/main.cpp)
# spdlog and fmt are used as headers alone, so the installed binary needs neither shared library.
target_compile_definitions(paddlify PRIVATE FMT_HEADER_ONLY)
target_link_libraries(paddlify PRIVATE paddlify_converter CLI11::CLI11 spdlog::spdlog_header_only)
target_link_options(paddlify PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
# These two run once and are slow to optimise.
set_source_files_properties(cli/arguments.cpp cli/log.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(NOT SKBUILD)
  set_source_files_properties(cli/installation.cpp PROPERTIES
    COMPILE_DEFINITIONS PADDLIFY_CHECKOUT="${PROJECT_SOURCE_DIR}")
endif()
