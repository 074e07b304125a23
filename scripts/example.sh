#!/usr/bin/env bash
# Installs paddlify and Paddle, converts the bundled training project and trains it. No torch is installed.
source "$(dirname "$0")/setup.sh"

need_build_tools
echo "Building paddlify and installing Paddle; the first time takes a few minutes"
need_environment example '.[cpu]' --reinstall-package paddlify
.envs/example/bin/paddlify convert examples/shapes_classifier -o out/shapes_classifier
.envs/example/bin/python out/shapes_classifier/train.py
