#!/usr/bin/env bash
# Installs paddlify as users do, outside the checkout, and has each installation convert, train and check the example:
# once from a wheel of the working tree, and once from the last commit with `pip install git+file://`.
# Usage: scripts/check_install.sh [wheel] [git]    Both by default; each compiles the converter.
source "$(dirname "$0")/setup.sh"

need_build_tools
need_packages python3-dev
need_llvm
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
example=$checkout/examples/shapes_classifier

new_environment() {
  uv venv --quiet --python '>=3.11,<3.14' "$1"
  uv pip install --quiet --python "$1" pip
}

routes=("$@")
((${#routes[@]})) || routes=(wheel git)
for route in "${routes[@]}"; do
  new_environment "$route"
  case $route in
    wheel)
      wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
      wheel/bin/pip install --quiet "$(echo dist/paddlify-*.whl)[cpu]"
      ;;
    git) git/bin/pip install --quiet "paddlify[cpu] @ git+file://$checkout" ;;
    *) echo "unknown route: $route" >&2 && exit 2 ;;
  esac
  "$route/bin/paddlify" convert "$example" -o "$route-out"
  "$route/bin/python" -m paddlify convert "$example" -o "$route-module-out"
  diff -r "$route-out" "$route-module-out"
  "$route/bin/python" "$route-out/train.py"
  if [[ -x $checkout/.envs/torch/bin/python ]]; then
    "$route/bin/paddlify" check "$example" "$route-out" --torch-python "$checkout/.envs/torch/bin/python" --steps 3 \
      --html "$route.html" -- train.py
    "$route/bin/python" -m paddlify check --rules --torch-python "$checkout/.envs/torch/bin/python"
    "$route/bin/paddlify" convert "$checkout/tests/extensions/fixtures/small" -o "$route-extension" \
      --python "$checkout/.envs/torch/bin/python" | (! grep warning)
    "$route/bin/pip" install --quiet --no-build-isolation "./$route-extension"
    "$route/bin/python" -c 'import paddlify_rt as rt, smooth; assert smooth.smooth(rt.ones(1, 2)).tolist() == [[1, 1.5]]'
  else
    echo "$route: paddlify check and the extension were not tried; scripts/test.sh installs the torch that it needs"
  fi

  # A bare host gets Paddle and the runtime from the output's own requirements.
  new_environment "$route-host"
  (cd "$route-out" && "../$route-host/bin/pip" install --quiet -r requirements.txt)
  "$route-host/bin/python" -c 'import paddlify_rt as rt; assert rt.rand(2).shape == [2]'
  echo "$route: ok"
done
