#!/usr/bin/env bash
# Runs all the checker's tests, the slow ones too: every planted fault, against a recording and beside torch.
# Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

need_test_setup
.envs/paddle/bin/python -m pytest -v -n auto --dist loadgroup -m "" tests/check "$@"
