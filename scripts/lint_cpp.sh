#!/usr/bin/env bash
# Checks the format of all C++, then runs clang-tidy over it.
# Usage: scripts/lint_cpp.sh [BUILD_DIR]    The build must be configured with -DPADDLIFY_BUILD_TESTS=ON.
# ANALYZER_MODE=deep makes the static analyzer follow calls further, which takes three times as long.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
analyzer=(-Xclang -analyzer-config -Xclang "mode=${ANALYZER_MODE:-shallow}")

find converter kernels tests \( -name '*.cpp' -o -name '*.h' \) -print0 | xargs -0 clang-format-14 --dry-run --Werror
find converter kernels tests -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 -p "$build" --quiet "${analyzer[@]/#/--extra-arg=}" \
    2> >(grep -v 'warnings\? generated' >&2)
