"""The compilers, and the flags that a converted extension needs."""

from __future__ import annotations

import concurrent.futures
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import paddle

from .. import cuda

INCLUDE = Path(__file__).resolve().parent.parent / "include"
# The headers need C++17. Without a choice of its own, an extension gets the standard that torch would give it.
_TOO_OLD = re.compile(r"--?std=(c|gnu)\+\+(11|14|0x|1y)")
_STANDARD = "-std=c++20"
# CUDA's own operators on `__half` would make those of `Half` ambiguous.
NVCC_FLAGS = [
    *(
        f"-D__CUDA_NO_{name}__"
        for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
    ),
    "--expt-relaxed-constexpr",
]
_GENERATIONS = {"Pascal": "6.0;6.1+PTX", "Volta": "7.0+PTX", "Turing": "7.5+PTX", "Ampere": "8.0;8.6+PTX"}
_GENERATIONS.update({"Ada": "8.9+PTX", "Hopper": "9.0+PTX", "Blackwell": "10.0;12.0+PTX"})


def find_cuda_home() -> str | None:
    if chosen := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return chosen
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    return nvcc and str(Path(nvcc).resolve().parent.parent)


def cuda_path(*parts: str) -> str:
    home = find_cuda_home()
    if home is None:
        raise OSError("no CUDA toolkit was found; set CUDA_HOME to its folder")
    return os.path.join(home, *parts)


def include_folders(with_cuda: bool) -> list[str]:
    # Paddle's wheel carries pybind11.
    folders = [str(INCLUDE), str(Path(paddle.__file__).parent / "include" / "third_party")]
    return [*folders, cuda_path("include")] if with_cuda else folders


def cuda_library_folder() -> str:
    return cuda_path("lib64") if os.path.isdir(cuda_path("lib64")) else cuda_path("lib")


def cuda_libraries() -> list[str]:
    """torch loads these for every extension, so extensions do not link them themselves."""
    present = (
        name for name in ("cublas", "cublasLt", "cusparse") if Path(cuda_library_folder(), f"lib{name}.so").exists()
    )
    return ["cudart", *present]


def architecture_flags(given: Sequence[str] | None = None) -> list[str]:
    """From TORCH_CUDA_ARCH_LIST, or else the GPUs here. With neither, nvcc's default stands."""
    if any(re.match(r"--?(arch|gencode|gpu-architecture|generate-code)", flag) for flag in given or ()):
        return []
    wanted = os.environ.get("TORCH_CUDA_ARCH_LIST", "")
    if wanted in ("", "native"):
        found = sorted({cuda.get_device_capability(index) for index in range(cuda.device_count())})
        wanted = ";".join(f"{major}.{minor}" for major, minor in found) + "+PTX" * bool(found)
    flags = []
    for name in (
        re.sub(r"[A-Z][a-z]+", lambda word: _GENERATIONS.get(word[0], word[0]), wanted).replace(";", " ").split()
    ):
        if (parts := re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)*", name)) is None:
            raise ValueError(f"TORCH_CUDA_ARCH_LIST has the unknown architecture {name!r}")
        number = parts[1] + parts[2]
        flags += [
            f"-gencode=arch=compute_{number},code={kind}_{number}" for kind in ("sm", "compute")[: 1 + bool(parts[3])]
        ]
    return list(dict.fromkeys(flags))


def is_cuda_source(path: str) -> bool:
    return path.endswith((".cu", ".cuh"))


def cxx_compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX", "c++"))


def shell_words(flags: Sequence[str]) -> list[str]:
    """torch passes flags through a shell, so one string may hold several, and quotes."""
    return [word for flag in flags for word in shlex.split(flag)]


def _with_standard(flags: list[str]) -> list[str]:
    flags = ["-std=c++17" if _TOO_OLD.fullmatch(flag) else flag for flag in flags]
    return flags if any(re.match(r"--?std\b", flag) for flag in flags) else [*flags, _STANDARD]


class Flags(NamedTuple):
    name: str  # Of the module.
    common: list[str]  # Definitions and include folders.
    cxx: list[str]
    nvcc: list[str]
    host: Sequence[str] = ()  # Python's own, which setuptools puts first.


def compile_command(source: str, flags: Flags) -> list[str]:
    python = dict.fromkeys(sysconfig.get_path(name) for name in ("include", "platinclude"))
    common = [f"-DTORCH_EXTENSION_NAME={flags.name}", "-DTORCH_API_INCLUDE_EXTENSION_H", *flags.common]
    common += [f"-I{folder}" for folder in python]
    if is_cuda_source(source):
        own = _with_standard(shell_words(flags.nvcc))
        if "CC" in os.environ and not any(flag.startswith(("-ccbin", "--compiler-bindir")) for flag in own):
            own += ["-ccbin", shlex.split(os.environ["CC"])[-1]]
        nvcc = shlex.split(os.environ.get("PYTORCH_NVCC", "")) or [cuda_path("bin", "nvcc")]
        return [*nvcc, *common, *NVCC_FLAGS, "-Xcompiler=-fPIC", *own, *architecture_flags(own), "-c", source]
    own = [*flags.host, "-fPIC", *shell_words(flags.cxx)]
    if source.endswith(".c"):
        plain = [flag for flag in own if not flag.startswith(("-std=c++", "-std=gnu++"))]
        return [*shlex.split(os.environ.get("CC", "cc")), *common, *plain, "-c", source]
    return [*cxx_compiler(), *common, *_with_standard(own), "-c", source]


def run(command: list[str], verbose: bool) -> None:
    if verbose:
        print(shlex.join(command), flush=True)
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    except OSError as error:
        raise RuntimeError(f"cannot run {command[0]}, which builds the extension: {error.strerror}") from None
    if done.returncode != 0:
        raise RuntimeError(f"building the extension failed:\n{shlex.join(command)}\n{done.stdout}")
    if verbose:
        print(done.stdout, end="", flush=True)


def _is_current(target: Path) -> bool:
    """Whether an object file is newer than everything that the compiler read for it."""
    try:
        rule = target.with_suffix(".d").read_text(errors="surrogateescape").replace("\\\n", " ")
        inputs = [word.replace("\\ ", " ") for word in re.findall(r"(?:\\ |\S)+", rule.partition(": ")[2])]
        made = target.stat().st_mtime_ns
        return bool(inputs) and all(os.stat(path).st_mtime_ns <= made for path in inputs)
    except OSError:
        return False


def compile_sources(
    sources: Sequence[str], flags: Flags, folder: Path, *, verbose: bool, force: bool = False
) -> list[str]:
    """Compiles, side by side, the sources that changed. Returns all the object files."""
    folder.mkdir(parents=True, exist_ok=True)

    def compile_one(source: str) -> str:
        command = compile_command(os.path.abspath(source), flags)
        # Named after the command, so other flags or another folder make another file.
        target = folder / f"{Path(source).stem}_{hashlib.sha256(repr(command).encode()).hexdigest()[:12]}.o"
        if force or not _is_current(target):
            partial = target.with_suffix(".partial")
            run([*command, "-o", str(partial), "-MD", "-MF", str(target.with_suffix(".d"))], verbose)
            partial.replace(target)
        return str(target)

    jobs = os.environ.get("MAX_JOBS", "")
    with concurrent.futures.ThreadPoolExecutor(int(jobs) if jobs.isdigit() and int(jobs) else os.cpu_count()) as pool:
        return list(pool.map(compile_one, dict.fromkeys(sources)))


def implied_link_flags(objects: Sequence[str]) -> list[str]:
    """torch has loaded an OpenMP runtime before any extension, so extensions do not link one."""
    return ["-fopenmp"] * any(re.search(rb"\0(GOMP|omp|__kmpc)_\w+\0", Path(each).read_bytes()) for each in objects)
