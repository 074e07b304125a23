#!/usr/bin/env bash
# Checks the format of all C++, then runs clang-tidy over it.
# Usage: scripts/lint_cpp.sh [BUILD_DIR]    The build must be configured with -DPADDLIFY_BUILD_TESTS=ON.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}

find converter kernels tests \( -name '*.cpp' -o -name '*.h' \) -print0 | xargs -0 clang-format-14 --dry-run --Werror
find converter kernels tests -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 -p "$build" --quiet 2> >(grep -v 'warnings\? generated' >&2)
