#!/usr/bin/env bash
# Checks every planted fault with torch running beside Paddle; the usual test run checks them against recordings.
source "$(dirname "$0")/setup.sh"

need_test_setup
.envs/paddle/bin/python -m pytest -v -n auto --dist loadgroup -m sweep tests/check "$@"
