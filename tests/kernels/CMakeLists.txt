# The kernels' tests run twice: on the libraries that are shipped, and on builds with sanitizers.
find_package(GTest CONFIG REQUIRED)
option(PADDLIFY_COVERAGE "Count the lines that the sanitized kernels run" OFF)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
set(instrumented -O0 -g1 ${sanitizers} $<$<BOOL:${PADDLIFY_COVERAGE}>:--coverage -fprofile-update=atomic>)
paddlify_cpu_library(paddlify_kernels_sanitized ${instrumented})
paddlify_kernel_objects(paddlify_kernels_sanitized_host "${host_sources}" ${instrumented} -ffp-contract=off)
target_sources(paddlify_kernels_sanitized PRIVATE $<TARGET_OBJECTS:paddlify_kernels_sanitized_host>)

# The CUDA sources, compiled for the CPU. What needs the toolkit has stand-ins.
file(GLOB stand_ins CONFIGURE_DEPENDS support/emulation/*.cpp)
list(FILTER kernels_cuda EXCLUDE REGEX "_toolkit\\.cu$")
set_source_files_properties(${kernels_cuda} PROPERTIES LANGUAGE CXX)
add_library(paddlify_kernels_emulated SHARED ${kernels_cuda} ${stand_ins}
                                             $<TARGET_OBJECTS:paddlify_kernels_sanitized_shared>)
target_include_directories(paddlify_kernels_emulated PRIVATE support/emulation)
target_link_libraries(paddlify_kernels_emulated PRIVATE paddlify_kernel_settings)
target_compile_options(paddlify_kernels_emulated PRIVATE ${instrumented})
foreach(library sanitized emulated)
  target_link_options(paddlify_kernels_${library} PRIVATE ${instrumented})
endforeach()

add_library(paddlify_kernel_test_support OBJECT support/backend.cpp)
target_include_directories(paddlify_kernel_test_support PUBLIC . ../../kernels)
target_compile_options(paddlify_kernel_test_support PUBLIC -O0 -Wall -Wextra $<$<BOOL:${PADDLIFY_WERROR}>:-Werror>)
target_link_libraries(paddlify_kernel_test_support PUBLIC ${CMAKE_DL_LIBS})

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_library(paddlify_kernel_test_cases OBJECT ${tests})
target_link_libraries(paddlify_kernel_test_cases PUBLIC paddlify_kernel_test_support GTest::gtest_main)

# paddlify_kernel_program(NAME CPU_LIBRARY [EMULATED_LIBRARY]): a program that loads these, and CUDA's if not sanitized.
function(paddlify_kernel_program name cpu)
  add_executable(${name} support/library_paths.cpp)
  target_link_libraries(${name} PRIVATE paddlify_kernel_test_support ${cpu})
  if(ARGN)
    set(emulated $<TARGET_FILE:${ARGN}>)
    add_dependencies(${name} ${ARGN})
    target_link_options(${name} PRIVATE ${sanitizers})
  elseif(TARGET paddlify_kernels_cuda)
    set(cuda $<TARGET_FILE:paddlify_kernels_cuda>)
    add_dependencies(${name} paddlify_kernels_cuda)
  endif()
  target_compile_definitions(${name} PRIVATE CPU_LIBRARY="$<TARGET_FILE:${cpu}>" EMULATED_LIBRARY="${emulated}"
                                             CUDA_LIBRARY="${cuda}" CUDART_LIBRARY="${CUDA_cudart_LIBRARY}")
endfunction()

paddlify_kernel_program(paddlify_kernel_tests paddlify_kernels)
paddlify_kernel_program(paddlify_kernel_tests_sanitized paddlify_kernels_sanitized paddlify_kernels_emulated)
foreach(program paddlify_kernel_tests paddlify_kernel_tests_sanitized)
  target_link_libraries(${program} PRIVATE paddlify_kernel_test_cases)
endforeach()

file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
paddlify_kernel_program(paddlify_kernel_benchmarks paddlify_kernels)
target_sources(paddlify_kernel_benchmarks PRIVATE ${benchmarks})

add_test(NAME kernels COMMAND paddlify_kernel_tests --gtest_brief=1 --gtest_filter=-*/emulated:*/cuda)
add_test(NAME kernels.sanitized COMMAND paddlify_kernel_tests_sanitized --gtest_brief=1 --gtest_filter=-*/cuda)
add_test(NAME kernels.cuda COMMAND paddlify_kernel_tests --gtest_filter=*/cuda)
set_tests_properties(kernels.cuda PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU;library was not built")
