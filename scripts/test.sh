#!/usr/bin/env bash
# Sets up everything, builds, and runs all tests but the sweeps. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

need_test_setup
need_browser
ctest --test-dir build --output-on-failure --no-tests=error | tail -n 40
.envs/paddle/bin/python -m pytest -q -n auto --dist loadgroup "$@"
