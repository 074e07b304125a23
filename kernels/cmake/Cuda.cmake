# Makes paddlify_kernels_cuda, if there is a toolkit that can build it.

# The kernels are C++20, which nvcc has from 12.0 on.
find_package(CUDAToolkit 12.0 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cusolver)
  message(STATUS "The CUDA kernels are NOT built: they need CUDA 12 or later with cuSOLVER")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "The CUDA compiler" FORCE)
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
# CMake knows this flag only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

# CMake batches CUDA sources itself only from 3.31 on.
list(TRANSFORM kernels_cuda REPLACE ".+" "#include \"\\0\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT all_kernels.cu CONTENT "@includes@" @ONLY)

add_library(paddlify_kernels_cuda SHARED "${CMAKE_CURRENT_BINARY_DIR}/all_kernels.cu"
                                         $<TARGET_OBJECTS:paddlify_kernels_shared>)
target_link_libraries(paddlify_kernels_cuda PRIVATE paddlify_kernel_settings CUDA::cusolver CUDA::cublas)
target_compile_options(paddlify_kernels_cuda PRIVATE
  -Xcompiler=-O2 --extended-lambda --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
  $<$<BOOL:${PADDLIFY_WERROR}>:-Werror=all-warnings -Xcompiler=-Werror>)
# Every conversion packs this library, so it is kept small.
target_compile_options(paddlify_kernels_cuda PRIVATE -Xfatbin=-compress-all)
target_link_options(paddlify_kernels_cuda PRIVATE "LINKER:--no-undefined" "LINKER:--strip-all")
set_target_properties(paddlify_kernels_cuda PROPERTIES
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
