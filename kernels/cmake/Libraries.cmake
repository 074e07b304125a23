# Sorts the sources of the kernel families by the ending of their names, and makes libraries of them.

file(GLOB kernels_shared CONFIGURE_DEPENDS */*.cpp)
list(FILTER kernels_shared EXCLUDE REGEX "/(random|ordering)/[^/]*$|_(cpu|simd)\\.cpp$")
file(GLOB kernels_cpu CONFIGURE_DEPENDS */*_cpu.cpp)
file(GLOB kernels_simd CONFIGURE_DEPENDS */*_simd.cpp)
file(GLOB kernels_cuda CONFIGURE_DEPENDS */*.cu)

find_library(PADDLIFY_MVEC mvec)

add_library(paddlify_kernel_settings INTERFACE)
target_include_directories(paddlify_kernel_settings INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(paddlify_kernel_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                            $<$<BOOL:${PADDLIFY_WERROR}>:-Werror>>)
if(PADDLIFY_MVEC)
  target_compile_definitions(paddlify_kernel_settings INTERFACE PADDLIFY_HAS_MVEC)
  target_link_libraries(paddlify_kernel_settings INTERFACE mvec)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_SHARED_LIBRARY_SUFFIX .so)
# Headers take most of a file's time, so each target is compiled as one file.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# paddlify_kernel_objects(NAME SOURCES OPTION...)
function(paddlify_kernel_objects name sources)
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE paddlify_kernel_settings)
  target_compile_options(${name} PRIVATE ${ARGN})
endfunction()

# paddlify_cpu_library(NAME OPTION...) also makes NAME_shared, the objects that a library of CUDA code needs too.
function(paddlify_cpu_library name)
  paddlify_kernel_objects(${name}_shared "${kernels_shared}" ${ARGN})
  paddlify_kernel_objects(${name}_cpu "${kernels_cpu}" ${ARGN})
  paddlify_kernel_objects(${name}_baseline "${kernels_simd}" ${ARGN})
  set(parts shared cpu baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2 -mavx2 -mfma -mbmi -mbmi2)
    set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
    paddlify_kernel_objects(${name}_avx2 "${kernels_simd}" ${ARGN} ${avx2})
    paddlify_kernel_objects(${name}_avx512 "${kernels_simd}" ${ARGN} ${avx512})
    list(APPEND parts avx2 avx512)
  endif()
  # The linker keeps the first copy of an inline function, so the narrowest instruction set has to come first.
  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:${name}_\\0>")
  add_library(${name} SHARED ${parts})
  target_link_libraries(${name} PRIVATE paddlify_kernel_settings ${CMAKE_DL_LIBS})
endfunction()
