#!/usr/bin/env bash
# Installs paddlify as users do, outside the checkout, and has each installation convert, train and check the example:
# once from a wheel of the working tree, and once from the last commit with `pip install git+file://`.
# Usage: scripts/check_install.sh [wheel] [git] [versions]    All by default; the first two each compile the converter.
# `versions` installs one wheel on each supported Python, which uv finds or downloads, and trains the example there.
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
  uv venv --quiet --python "${2:->=3.11,<3.14}" "$1"
  uv pip install --quiet --python "$1" pip
}

built_wheel() {
  [[ -d dist ]] || uv build --quiet --wheel --out-dir dist "$checkout" >&2
  echo dist/paddlify-*.whl
}

check_versions() {
  local version
  for version in 3.10 3.11 3.12 3.13; do
    new_environment "env$version" "$version"
    # The constraints are those of the tests, and some need a later Python.
    env -u UV_CONSTRAINT uv pip install --quiet --python "env$version/bin/python" "$(built_wheel)[cpu]"
    "env$version/bin/paddlify" convert "$example" -o "$version-out" >/dev/null
    "env$version/bin/python" "$version-out/train.py" >"$version.log"
    diff "$version.log" 3.10.log
    echo "Python $version: $(tail -n 1 "$version.log")"
  done
}

routes=("$@")
((${#routes[@]})) || routes=(wheel git versions)
for route in "${routes[@]}"; do
  [[ $route != versions ]] || { check_versions; continue; }
  new_environment "$route"
  case $route in
    wheel) wheel/bin/pip install --quiet "$(built_wheel)[cpu]" ;;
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
