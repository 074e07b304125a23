#!/usr/bin/env bash
# Checks the names that rules emit, and runs the rules' examples, on another release of Paddle.
# Usage: scripts/check_older_paddle.sh [VERSION]
source "$(dirname "$0")/setup.sh"

version=${1:-3.2.2}
python=.envs/paddle-$version/bin/python
need_test_setup
# constraints.txt pins the supported release.
(unset UV_CONSTRAINT && need_environment "paddle-$version" "paddlepaddle==$version" setuptools)
echo "$PWD/runtime_ops" >"$("$python" -c 'import site; print(site.getsitepackages()[0])')/paddlify_dev.pth"

"$python" scripts/check_paddle_names.py
build/bin/paddlify check --rules --torch-python .envs/torch/bin/python --paddle-python "$python"
