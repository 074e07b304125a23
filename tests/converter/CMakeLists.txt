include(GoogleTest)
add_executable(paddlify_converter_tests docs_test.cpp python_test.cpp readers_test.cpp rules_test.cpp text_test.cpp
  ../fuzz/readers.cpp)
target_compile_definitions(paddlify_converter_tests PRIVATE FUZZ_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fuzz/fixtures")
# Optimising test bodies costs more time than running them.
target_compile_options(paddlify_converter_tests PRIVATE -O0)
set_target_properties(paddlify_converter_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(paddlify_converter_tests PRIVATE paddlify_docs GTest::gtest_main)
gtest_discover_tests(paddlify_converter_tests)
