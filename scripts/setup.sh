# Set-up steps shared by the other scripts, which source this file. Everything but system packages goes in the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Trust the system's certificates, as apt and pip do.
export UV_SYSTEM_CERTS=1
export UV_CONSTRAINT="$PWD/constraints.txt"
export PATH="$PATH:$PWD/.envs/uv/bin"
# uv installs no bytecode, and the tests start hundreds of interpreters: each would compile its framework again.
unset PYTHONDONTWRITEBYTECODE
# One GPU architecture is enough for a checkout: newer GPUs compile its PTX as they load it.
export CUDAARCHS="${CUDAARCHS:-75}"

need_packages() {
  local missing=() name sudo=()
  for name in "$@"; do
    [[ "$(dpkg-query -W -f='${db:Status-Status}' "$name" 2>/dev/null)" == installed ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing system packages: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

need_build_tools() {
  need_packages ca-certificates git g++ cmake ninja-build nlohmann-json3-dev libcli11-dev libspdlog-dev libtomlplusplus-dev \
    zlib1g-dev libssl-dev
  if ! uv --version >/dev/null 2>&1; then
    need_packages python3-venv
    /usr/bin/python3 -m venv .envs/uv
    .envs/uv/bin/pip install --quiet uv
  fi
}

# For the C++ front end. Where the distribution has no such release, the build goes without it.
need_llvm() {
  need_packages libzstd-dev
  need_packages llvm-22-dev libclang-22-dev || echo "SKIPPED: the C++ front end, since LLVM 22 cannot be installed"
}

# need_environment NAME REQUIREMENT...: makes .envs/NAME and installs into it.
need_environment() {
  local folder=".envs/$1"
  shift
  # The distribution's Python comes first: it is built with optimisations that pyenv's lacks.
  [[ -x "$folder/bin/python" ]] || PATH="/usr/bin:$PATH" uv venv --quiet --python '>=3.11,<3.14' "$folder"
  uv pip install --quiet --python "$folder/bin/python" "$@"
}

# For the test of the HTML report. Ubuntu's chromium is only a snap, so there Playwright fetches its own.
need_browser() {
  if grep -qx ID=debian /etc/os-release; then
    need_packages chromium fonts-dejavu-core
  else
    .envs/paddle/bin/playwright install --with-deps --only-shell chromium
  fi
}

# Converted code runs in .envs/paddle, which has no torch; expected numbers come from .envs/torch.
need_test_setup() {
  need_build_tools
  need_environment paddle paddlepaddle pip setuptools scikit-build-core pytest pytest-xdist ruff mypy jsonschema \
    einops safetensors huggingface_hub pillow pyyaml scipy tqdm packaging loguru einx playwright graphviz pydot \
    tokenizers regex typer
  need_environment torch torch torchvision timm transformers vit-pytorch x-transformers vector-quantize-pytorch \
    torchdiffeq scipy pytest tensorboard expecttest hypothesis spconv torchviz pydot &
  local download=$!
  need_packages libgtest-dev liblapack3 ccache python3-dev
  need_llvm
  echo "$PWD/runtime_ops" >"$(.envs/paddle/bin/python -c 'import site; print(site.getsitepackages()[0])')/paddlify_dev.pth"
  cmake -S . -B build -G Ninja -DPADDLIFY_BUILD_TESTS=ON -DPython_EXECUTABLE="$PWD/.envs/paddle/bin/python" \
    -DCMAKE_CXX_FLAGS_RELEASE="${CXXFLAGS_RELEASE:--O3 -DNDEBUG}" >/dev/null
  cmake --build build
  wait "$download"
}
