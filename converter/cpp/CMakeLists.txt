# paddlify-cpp, the C++ front end. Without LLVM's libraries it is left out, and C++ files are reported as manual work.
set(llvm_major 22)
option(PADDLIFY_CPP_FRONT_END "Build the C++ front end if LLVM ${llvm_major} is found" ON)
find_program(LLVM_CONFIG NAMES llvm-config-${llvm_major} llvm-config)

function(ask_llvm result)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()

if(LLVM_CONFIG)
  ask_llvm(llvm_version --version)
  ask_llvm(llvm_lib --libdir)
  ask_llvm(llvm_include --includedir)
endif()
find_library(ZSTD NAMES libzstd.a zstd)
if(NOT PADDLIFY_CPP_FRONT_END OR NOT llvm_version MATCHES "^${llvm_major}\\." OR NOT EXISTS ${llvm_lib}/libclangTooling.a OR NOT ZSTD)
  message(STATUS "The C++ front end is left out. It needs llvm-${llvm_major}-dev, libclang-${llvm_major}-dev and libzstd-dev")
  unset(LLVM_CONFIG CACHE)
  return()
endif()

# By file, because the CMake targets of Debian's Clang bring in the shared LLVM.
set(clang_archives Tooling Frontend Driver Options Parse Serialization Sema APINotes Edit Analysis AnalysisLifetimeSafety
  ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_archives REPLACE ".+" "${llvm_lib}/libclang\\0.a")
ask_llvm(llvm_archives --link-static --libfiles frontendopenmp frontendhlsl frontenddriver option windowsdriver profiledata plugins)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")

add_executable(paddlify-cpp main.cpp analysis.cpp include_graph.cpp rewrite.cpp
  clang/declared_names.cpp clang/invocation.cpp clang/precompile.cpp clang/resolve.cpp clang/tokenize.cpp)
target_include_directories(paddlify-cpp SYSTEM PRIVATE ${llvm_include})
# The time goes to Clang's own code, and its headers are slow to optimise. GCC sees a null pointer in them that is not there.
target_compile_options(paddlify-cpp PRIVATE -O1 -Wno-nonnull)
target_link_libraries(paddlify-cpp PRIVATE paddlify_converter
  -Wl,--start-group ${clang_archives} ${llvm_archives} -Wl,--end-group ZLIB::ZLIB ${ZSTD} ${CMAKE_DL_LIBS})
target_link_options(paddlify-cpp PRIVATE LINKER:--gc-sections $<$<CONFIG:Release>:-s>)

set(clang_resources ${llvm_lib}/clang/${llvm_major})
if(SKBUILD)
  install(TARGETS paddlify-cpp RUNTIME DESTINATION paddlify/front_end)
  # Clang's own headers, less those of other processors and languages.
  install(DIRECTORY ${clang_resources}/include/ DESTINATION paddlify/front_end/clang/include
    REGEX "/(arm_(sve|sme|mve|cde)|opencl|hlsl|altivec|hexagon|hvx|riscv|ppc_|vecintrin|velintrin|fuzzer|sanitizer|xray|profile)" EXCLUDE)
else()
  target_compile_definitions(paddlify-cpp PRIVATE PADDLIFY_CLANG_RESOURCES="${clang_resources}")
endif()
