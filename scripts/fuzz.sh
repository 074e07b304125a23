#!/usr/bin/env bash
# Fuzzes each reader in turn, on one core, and stops at the first fault. The input that shows it is in build/fuzz/.
# Usage: scripts/fuzz.sh [SECONDS_EACH] [python] [notebook] [rules] [formats] [checkpoints]    The default is an hour in all.
# The C++ readers run under libFuzzer with the address and undefined-behaviour sanitizers, checkpoints under atheris.
source "$(dirname "$0")/setup.sh"

seconds=${1:-720}
readers=("${@:2}")
((${#readers[@]})) || readers=(python notebook rules formats checkpoints)
checkout=$PWD

build_fuzzer() {
  need_build_tools
  need_packages clang-14 libclang-rt-14-dev
  local flags="-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
  # tree-sitter is not ours to fuzz, and is most of the time.
  CC=clang-14 CXX=clang++-14 cmake -S . -B build/fuzz -G Ninja -DPADDLIFY_FUZZ=ON -DPADDLIFY_CPP_FRONT_END=OFF \
    -DPADDLIFY_WERROR=OFF -DPADDLIFY_DOWNLOAD_DIR="$PWD/build/downloads" \
    -DCMAKE_CXX_FLAGS_RELEASE="$flags -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS" >/dev/null
  cmake --build build/fuzz --target paddlify_fuzz
}

[[ ${readers[*]} == checkpoints ]] || build_fuzzer
for reader in "${readers[@]}"; do
  mkdir -p "build/fuzz/corpus/$reader"
  options=(-max_total_time="$seconds" -timeout=10 -max_len=4096 -print_final_stats=1 -verbosity=0
    -dict="$checkout/tests/fuzz/words.dict" -artifact_prefix="$reader-" "corpus/$reader")
  echo "Fuzzing $reader"
  if [[ $reader == checkpoints ]]; then
    need_environment fuzz atheris numpy
    .envs/torch/bin/python tests/fuzz/checkpoints.py --seeds build/fuzz/corpus/checkpoints
    (cd build/fuzz && "$checkout/.envs/fuzz/bin/python" "$checkout/tests/fuzz/checkpoints.py" "${options[@]}")
  else
    (cd build/fuzz && PADDLIFY_READER=$reader bin/paddlify_fuzz "${options[@]}" "$checkout/tests/fuzz/fixtures/$reader")
  fi
done
