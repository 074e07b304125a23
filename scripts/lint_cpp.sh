#!/usr/bin/env bash
# Checks the format of all C++, then runs clang-tidy over it.
# Usage: scripts/lint_cpp.sh [BUILD_DIR]    The build must be configured with -DPADDLIFY_BUILD_TESTS=ON.
# ANALYZER=mode=deep makes the static analyzer follow more calls and paths, which takes several times as long.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}
analyzer=(-Xclang -analyzer-config -Xclang "${ANALYZER:-mode=shallow,max-nodes=10000}")

find converter kernels tests \( -name '*.cpp' -o -name '*.h' \) -print0 | xargs -0 clang-format-14 --dry-run --Werror

# The analyzer looks into the .cpp files that a batch includes only if the batch's name has "UnifiedSource" in it.
database=$build/lint
mkdir -p "$database"
sed 's|/Unity/unity_|/Unity/UnifiedSource_|g' "$build/compile_commands.json" >"$database/compile_commands.json"
find "$build" -path '*/Unity/unity_*.cxx' | while read -r batch; do
  sed '/^#include/s|$|  // NOLINT(bugprone-suspicious-include)|' "$batch" >"${batch/\/unity_//UnifiedSource_}"
done

sed -n 's/^ *"file": "\(.*\.c[px][px]\)",\?$/\1/p' "$database/compile_commands.json" | grep -v '_files\.cpp$' |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-14 -p "$database" --config-file .clang-tidy --quiet \
    "${analyzer[@]/#/--extra-arg=}" 2> >(grep -v 'warnings\? generated' >&2)
