#!/usr/bin/env bash
# Checks the format of all C++, then runs clang-tidy over it.
# Usage: scripts/lint_cpp.sh [BUILD_DIR]    The build must be configured with -DPADDLIFY_BUILD_TESTS=ON.
# ANALYZER=mode=deep makes the static analyzer follow more calls and paths, which takes several times as long.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
analyzer=(-Xclang -analyzer-config -Xclang "${ANALYZER:-mode=shallow,max-nodes=10000}")

find benchmarks converter kernels runtime_ops tests -name fixtures -prune -o -regex '.*\.\(cpp\|h\|hpp\|cu\|cuh\)' -print0 | xargs -0 clang-format-14 --dry-run --Werror

python3 scripts/lint_batches.py "$build" |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 -p "$build/lint" --config-file .clang-tidy --quiet \
    "${analyzer[@]/#/--extra-arg=}" 2> >(grep -v 'warnings\? generated' >&2)
