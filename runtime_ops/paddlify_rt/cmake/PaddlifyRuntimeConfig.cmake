# Stands in for torch's package in a converted project: find_package(Torch NAMES PaddlifyRuntime).

include(CMakeFindDependencyMacro)
find_dependency(Python COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.Embed)

# Paddle's wheel carries pybind11.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import importlib.util as u; print(u.find_spec('paddle').submodule_search_locations[0])"
  OUTPUT_VARIABLE paddlify_paddle OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE paddlify_status ERROR_QUIET)
if(NOT paddlify_status EQUAL 0)
  set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
  set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "${Python_EXECUTABLE} has no Paddle; set Python_EXECUTABLE to one that has")
  return()
endif()

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include" "${paddlify_paddle}/include/third_party" ${Python_INCLUDE_DIRS})
set(TORCH_LIBRARIES torch)
set(TORCH_CXX_FLAGS "")
set(TORCH_FOUND TRUE)
# Projects look this up with find_library, which takes a variable that is set as found.
set(TORCH_PYTHON_LIBRARY torch)

foreach(target IN ITEMS torch torch_cpu torch_cuda torch_python torch_library c10)
  if(TARGET ${target})
    continue()
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${TORCH_INCLUDE_DIRS})
  target_compile_features(${target} INTERFACE cxx_std_17)
  target_compile_options(${target} INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-D__CUDA_NO_HALF_OPERATORS__;-D__CUDA_NO_HALF_CONVERSIONS__>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-D__CUDA_NO_BFLOAT16_CONVERSIONS__;-D__CUDA_NO_HALF2_OPERATORS__>")
  # A library gets Python from the process that loads it. A program brings its own.
  if(TARGET Python::Python)
    target_link_libraries(${target} INTERFACE "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:Python::Python>")
  endif()
endforeach()
