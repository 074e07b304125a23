#!/usr/bin/env bash
# Compares the models that are too large for every test run with torch. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

need_test_setup
.envs/paddle/bin/python -m pytest -v -m sweep tests/libraries "$@"
