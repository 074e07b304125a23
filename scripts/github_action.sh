#!/usr/bin/env bash
# The steps of action.yml. Usage: github_action.sh install|convert|check
# Its inputs arrive in INPUT_* variables, so that none is ever read as shell code.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
home=${PADDLIFY_HOME:-$RUNNER_TEMP/paddlify}
output=${INPUT_OUTPUT:-$RUNNER_TEMP/paddlify-output}
reports=$RUNNER_TEMP/paddlify-reports
options=() command=()

# split_words NAME TEXT: splits as a shell would, and expands nothing.
split_words() {
  local words
  words=$(mktemp)
  "$home/bin/python" -c 'import shlex, sys; [print(word, end="\0") for word in shlex.split(sys.argv[1])]' "$2" >"$words"
  mapfile -d '' "$1" <"$words"
  rm "$words"
}

case $1 in
  install)
    ((EUID == 0)) && sudo=() || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -y -qq g++ nlohmann-json3-dev libcli11-dev libspdlog-dev libtomlplusplus-dev zlib1g-dev libssl-dev
    "$INPUT_TORCH_PYTHON" -m venv "$home"
    "$home/bin/python" -m pip install --quiet "${checkout}[cpu]" pytest
    ;;
  convert)
    split_words options "${INPUT_CONVERT_OPTIONS:-}"
    status=0
    "$home/bin/paddlify" convert "$INPUT_SOURCE" -o "$output" --no-respect-gitignore --python "$INPUT_TORCH_PYTHON" \
      ${INPUT_WITH:+--with "$INPUT_WITH"} "${options[@]}" || status=$?
    # Manual work raises only where it is reached, and the check will show whether it is.
    ((status <= 1)) || exit "$status"
    if [[ -f $output/requirements.txt ]]; then
      (cd "$output" && "$home/bin/python" -m pip install --quiet -r requirements.txt)
    fi
    ;;
  check)
    split_words options "${INPUT_CHECK_OPTIONS:-}"
    split_words command "$INPUT_COMMAND"
    "$home/bin/paddlify" check "$INPUT_SOURCE" "$output" --torch-python "$INPUT_TORCH_PYTHON" \
      ${INPUT_STEPS:+--steps "$INPUT_STEPS"} --output-format github --html "$reports/report.html" \
      --json "$reports/report.json" --junit "$reports/junit.xml" "${options[@]}" -- "${command[@]}"
    ;;
  *) echo "unknown step: $1" >&2 && exit 2 ;;
esac
