# Numerical kernels behind a C interface. They know no Paddle type, so one build serves every Paddle version.
add_library(paddlify_kernels SHARED random/engine.cpp random/rejection.cpp random/paddlify_random.cpp
                                    ordering/paddlify_ordering.cpp)
target_include_directories(paddlify_kernels PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(paddlify_kernels PUBLIC cxx_std_20)
# Draws must not depend on where a compiler chooses to fuse a multiply and an add. Debug builds are optimised
# too, because every seeded model initialises through this library.
target_compile_options(paddlify_kernels PRIVATE -O3 -ffp-contract=off -fno-math-errno -fno-exceptions -fno-rtti
                                                -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                                $<$<BOOL:${PADDLIFY_WERROR}>:-Werror>)
set_target_properties(paddlify_kernels PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                                                  SUFFIX ".so")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Leaves only libc and libm as dependencies.
  target_link_options(paddlify_kernels PRIVATE "LINKER:--as-needed")
endif()

install(TARGETS paddlify_kernels LIBRARY DESTINATION paddlify_rt/_kernels)

if(NOT SKBUILD)
  # The runtime is imported straight from the checkout. Renaming leaves running processes their mapped copy.
  set(checkout_copy "${CMAKE_CURRENT_SOURCE_DIR}/../runtime_ops/paddlify_rt/_kernels/libpaddlify_kernels.so")
  add_custom_command(
    OUTPUT "${checkout_copy}"
    COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:paddlify_kernels>" "${checkout_copy}.new.so"
    COMMAND "${CMAKE_COMMAND}" -E rename "${checkout_copy}.new.so" "${checkout_copy}"
    DEPENDS paddlify_kernels
    COMMENT "Copying the kernels into the runtime package"
    VERBATIM)
  add_custom_target(paddlify_kernels_in_checkout ALL DEPENDS "${checkout_copy}")
endif()

if(PADDLIFY_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  include(GoogleTest)
  add_executable(paddlify_kernels_tests ../tests/kernels/random_test.cpp ../tests/kernels/ordering_test.cpp)
  target_compile_options(paddlify_kernels_tests PRIVATE -Wall -Wextra -Werror)
  target_link_libraries(paddlify_kernels_tests PRIVATE paddlify_kernels GTest::gtest_main)
  gtest_discover_tests(paddlify_kernels_tests)
endif()
