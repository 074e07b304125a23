#!/usr/bin/env bash
# Converts, builds and compares C++ extensions: four packages from PyPI, and the snippets that are built against
# libtorch too. The builds against torch are kept in build/extensions/. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"

need_test_setup
need_environment torch pip setuptools wheel ninja numba
# torch looks for ninja in PATH.
PATH="$PATH:$PWD/.envs/torch/bin" .envs/paddle/bin/python -m pytest -v -rP -m "" tests/extensions "$@"
