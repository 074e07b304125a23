#!/usr/bin/env bash
# Checks every planted fault, against a recording and with torch running beside Paddle. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

need_test_setup
.envs/paddle/bin/python -m pytest -v -n auto --dist loadgroup -m "" tests/check/test_mutations.py "$@"
