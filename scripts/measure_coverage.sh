#!/usr/bin/env bash
# Measures the line coverage of the kernels' CPU code by their GoogleTests, and of the runtime by the Python tests.
# Exits 1 if either is below 90%. Usage: scripts/measure_coverage.sh [kernels | runtime]
source "$(dirname "$0")/setup.sh"

need_test_setup
need_environment paddle coverage gcovr
work=$PWD/build/coverage

kernels() {
  cmake -S kernels -B "$work/kernels" -G Ninja -DPADDLIFY_BUILD_TESTS=ON -DPADDLIFY_COVERAGE=ON -DPADDLIFY_CUDA=OFF
  cmake --build "$work/kernels" --target paddlify_kernel_tests_sanitized
  find "$work/kernels" -name '*.gcda' -delete
  ctest --test-dir "$work/kernels" --output-on-failure --no-tests=error -R kernels.sanitized
  # A template's line counts once, however many types and instruction sets it is compiled for.
  .envs/paddle/bin/gcovr "$work/kernels" --filter kernels/ --exclude '.*\.cuh?$' --merge-lines \
    --merge-mode-functions separate --txt --json "$work/kernels.json" --fail-under-line 90
}

runtime() {
  mkdir -p "$work"
  export COVERAGE_RCFILE=$work/runtime.ini
  # Converted programs run in subprocesses and forks, some of which end without Python's exit handlers.
  cat >"$COVERAGE_RCFILE" <<SETTINGS
[run]
source_dirs = $PWD/runtime_ops/paddlify_rt
data_file = $work/runtime.data
patch = subprocess, fork, _exit
disable_warnings = no-data-collected
SETTINGS
  local coverage=.envs/paddle/bin/coverage
  $coverage erase
  $coverage run -m pytest -q -n auto --dist loadgroup tests/{parity,runtime,distributed,libraries/test_spconv.py}
  $coverage combine --quiet
  $coverage report --skip-covered --sort cover --fail-under 90
}

case "${1:-both}" in
  kernels | runtime) "$1" ;;
  both) kernels; runtime ;;
  *) echo "usage: $0 [kernels | runtime]" >&2; exit 2 ;;
esac
