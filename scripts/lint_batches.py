"""Writes BUILD/lint/compile_commands.json for clang-tidy, with each source once, and prints the files to check."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Other builds of kernel sources that are checked already, embedded data, and what clang cannot parse: C, and nvcc's.
LEFT_OUT = re.compile(r"_(sanitized\w*|baseline|avx2|cuda)\.dir/|_files\.cpp\.o|\.c\.o")
GCC_ONLY = re.compile(r" -fvect-cost-model=\w+")


def renamed_batch(batch: Path) -> Path:
    """The analyzer looks into the files that a batch includes only if the batch's name has "UnifiedSource" in it."""
    renamed = batch.with_name(batch.name.replace("unity_", "UnifiedSource_"))
    renamed.write_text(re.sub(r"(?m)^#include.*", r"\g<0>  // NOLINT(bugprone-suspicious-include)", batch.read_text()))
    return renamed


def runtime_headers(build: Path) -> dict[str, str]:
    """Only extensions compile them, so they get a file of their own."""
    headers = ["extension.h", "narrow_math.h", "cuda_kernel_loop.h"]
    folders = [sysconfig.get_path("include"), *ROOT.glob(".envs/paddle/lib/*/site-packages/paddle/include/third_party")]
    if nvcc := shutil.which("nvcc"):
        headers.append("cuda.h")
        folders.append(Path(nvcc).resolve().parents[1] / "include")
    source = build.resolve() / "lint/runtime_headers.cpp"
    source.write_text("".join(f"#include <paddlify/{name}>\n" for name in headers))
    flags = [f"-I{ROOT}/runtime_ops/paddlify_rt/include", *(f"-isystem{folder}" for folder in folders)]
    return {
        "directory": str(ROOT),
        "file": str(source),
        "command": shlex.join(["c++", "-std=c++17", *flags, "-c", str(source)]),
    }


def main(build: Path) -> None:
    (build / "lint").mkdir(exist_ok=True)
    headers = runtime_headers(build)
    chosen = {headers["file"]: headers}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if LEFT_OUT.search(entry["command"]):
            continue
        source = Path(entry["file"])
        checked = str(renamed_batch(source) if source.parent.name == "Unity" else source)
        command = GCC_ONLY.sub("", entry["command"]).replace(f"-c {source}", f"-c {checked}")
        chosen[checked] = {"directory": entry["directory"], "file": checked, "command": command}
    (build / "lint/compile_commands.json").write_text(json.dumps(list(chosen.values())))
    print("\n".join(chosen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
