#!/usr/bin/env bash
# Two stages: convert a set of programs, then check each against torch, and the examples of the mappings too.
# The reports go to build/consistency/.
source "$(dirname "$0")/setup.sh"

need_test_setup
work=build/consistency
torch=.envs/torch/bin/python
rm -rf "$work"
mkdir -p "$work"

echo "Stage 1: convert"
build/bin/paddlify convert examples/shapes_classifier -o "$work/example"
build/bin/paddlify convert tests/check/models -o "$work/models" --with torchvision --python "$torch"

echo "Stage 2: check"
check() {
  local name=$1 report status=0
  shift
  report=$(OMP_NUM_THREADS=1 build/bin/paddlify check --torch-python "$torch" --timeout 300 \
    --junit "$work/$name.xml" --html "$work/$name.html" "$@" 2>&1) || status=$?
  printf '\n== %s\n%s\n' "$name" "$report"
  return "$status"
}
export -f check
export work torch
xargs -L 1 -P "$(nproc)" bash -c 'check "$@"' check <<LIST
rules --rules
example examples/shapes_classifier $work/example --steps 20 -- train.py
cnn tests/check/models $work/models --steps 4 -- cnn.py
transformer tests/check/models $work/models --steps 4 -- transformer.py
lstm tests/check/models $work/models --steps 4 -- lstm.py
gan tests/check/models $work/models --steps 4 -- gan.py
LIST
