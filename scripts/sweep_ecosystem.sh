#!/usr/bin/env bash
# Converts timm, torchvision, transformers, lightning, accelerate and stable-baselines3, compares them with torch, and
# writes the tables of docs/ecosystem.md. What torch gave is kept in build/ecosystem/. Try --help.
source "$(dirname "$0")/setup.sh"

need_test_setup
for_tests=(pytest-xdist pytest-timeout pandas matplotlib opencv-python-headless ale-py pygame-ce)
need_environment torch accelerate pytorch-lightning stable-baselines3 "${for_tests[@]}"
# What those packages need besides torch.
need_environment paddle psutil gymnasium cloudpickle aiohttp tensorboard rich jinja2 "${for_tests[@]}"
PYTHONPATH=tests .envs/paddle/bin/python -m ecosystem.command "$@"
