#!/usr/bin/env bash
# Builds the CUDA kernels, and runs their tests and benchmarks. It needs a toolkit and GoogleTest, but no Python.
# Without a GPU it compiles them, and says that the rest was skipped.
source "$(dirname "$0")/setup.sh"

need_packages g++ cmake ninja-build libgtest-dev liblapack3
if nvidia-smi -L >/dev/null 2>&1; then CUDAARCHS=native; fi
cmake -S kernels -B build/cuda -G Ninja -DPADDLIFY_BUILD_TESTS=ON -DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"
cmake --build build/cuda --target paddlify_kernel_tests paddlify_kernel_benchmarks
ctest --test-dir build/cuda --output-on-failure --no-tests=error -R kernels.cuda
build/cuda/tests/paddlify_kernel_benchmarks
