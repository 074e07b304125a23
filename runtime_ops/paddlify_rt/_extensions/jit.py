"""Building an extension as the program runs: `load` and `load_inline`."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import importlib.util
import json
import mmap
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._core.errors import UnsupportedError
from . import registry, toolchain

_TORCH_INCLUDE = re.compile(
    r"^\s*#\s*include\s*[<\"]((?:torch|ATen|c10|THC)/(?:\w+/)*\w+\.(?:h|cuh))[>\"]", re.MULTILINE
)
_PARALLEL_REGION = re.compile(r"^(?=[ \t]*#\s*pragma\s+omp\s+parallel\b)", re.MULTILINE)
# What stands in for a torch header whose name has the word, beside extension.h.
_EXTRA_HEADERS = {"cuda": "cuda.h", "THC": "cuda.h", "Atomic": "cuda_atomics.h", "KernelUtils.cuh": "cuda_atomics.h"}
_EXTRA_HEADERS["KernelUtils.h"] = "cuda_kernel_loop.h"

loaded_libraries: set[str] = set()
# By library: the object files of each build of it that this process has loaded, and the file that it was loaded from.
_versions: dict[Path, dict[str, Path]] = {}


def load_library(path: Any) -> None:
    path = os.path.realpath(path)
    with (
        open(path, "rb") as file,
        contextlib.suppress(ValueError),
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
    ):
        # An OSError, as for any library that fails to load, so that packages take their no-extension path.
        if content.find(b"\0libc10.so\0") >= 0 or content.find(b"\0libtorch_cpu.so\0") >= 0:
            raise OSError(f"cannot load {path}: it is compiled against torch; convert its sources, and build those")
    known = len(registry.failures)
    ctypes.CDLL(path)
    if registry.failures[known:]:
        raise OSError(f"cannot load {path}: {registry.failures[known]}")
    loaded_libraries.add(path)


def get_default_build_root() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "paddlify_extensions")


def build_folder(name: str, verbose: bool = False) -> str:
    root = os.environ.get("TORCH_EXTENSIONS_DIR") or get_default_build_root()
    # Apart from torch's builds, which may share the root.
    folder = Path(root, f"paddlify_{sys.implementation.cache_tag}", name)
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _write_if_changed(path: Path, text: str) -> str:
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}")
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    return str(path)


def _forward_torch_headers(sources: Sequence[str], folder: Path) -> None:
    """Sources that a program writes as it runs were never converted, so they still name torch's headers."""
    for source in sources:
        for header in _TORCH_INCLUDE.findall(Path(source).read_text(errors="replace")):
            ours = [
                "extension.h",
                *(name for word, name in _EXTRA_HEADERS.items() if word in header.replace("torch/cuda", "")),
                "torch_names.h",
            ]
            _write_if_changed(folder / header, "".join(f"#include <paddlify/{name}>\n" for name in ours))


def _link(library: Path, objects: list[str], flags: list[str], verbose: bool) -> Path:
    """Returns the file to load: the system would hand back an earlier build that it has open under the same name."""
    partial, stamp = library.with_suffix(".partial"), library.with_suffix(".link")
    command = [
        *toolchain.cxx_compiler(),
        "-shared",
        *objects,
        *flags,
        *toolchain.implied_link_flags(objects),
        "-o",
        str(partial),
    ]
    state = json.dumps([command, [os.stat(each).st_mtime_ns for each in objects]])
    if not (library.is_file() and stamp.is_file() and stamp.read_text() == f"{state}{library.stat().st_mtime_ns}"):
        toolchain.run(command, verbose)
        partial.replace(library)
        stamp.write_text(f"{state}{library.stat().st_mtime_ns}")
    versions = _versions.setdefault(library, {})
    if versions and state not in versions:
        shutil.copy(library, partial)
        versions[state] = partial.replace(library.with_name(f"{library.stem}_v{len(versions)}.so"))
    return versions.setdefault(state, library)


def load(
    name: str,
    sources: str | Sequence[str],
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_sycl_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[str] | None = None,
    build_directory: str | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    is_standalone: bool = False,
    keep_intermediates: bool = True,
) -> Any:
    if is_standalone or with_sycl or extra_sycl_cflags:
        raise UnsupportedError(f"{name}: neither SYCL nor is_standalone is supported; build a program with CMake")
    paths = [os.fspath(each) for each in ([sources] if isinstance(sources, (str, os.PathLike)) else sources)]
    with_cuda = any(map(toolchain.is_cuda_source, paths)) if with_cuda is None else with_cuda
    folder = Path(build_directory or build_folder(name)).resolve()
    includes = [*(extra_include_paths or ()), *toolchain.include_folders(with_cuda), str(folder / "torch_headers")]
    flags = toolchain.Flags(
        name, [f"-I{os.path.abspath(each)}" for each in includes], [*(extra_cflags or ())], [*(extra_cuda_cflags or ())]
    )
    linking = toolchain.shell_words(extra_ldflags or ())
    if with_cuda:
        libraries = toolchain.cuda_library_folder()
        linking += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", *(f"-l{each}" for each in toolchain.cuda_libraries())]
    folder.mkdir(parents=True, exist_ok=True)
    # The ranks of one job all build at once. The system drops this lock if its holder dies.
    with open(folder / "paddlify.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _forward_torch_headers(paths, folder / "torch_headers")
        library = _link(
            folder / f"{name}.so", toolchain.compile_sources(paths, flags, folder, verbose=verbose), linking, verbose
        )
        if not is_python_module:
            load_library(library)
            return str(library)
        spec: Any = importlib.util.spec_from_file_location(name, library)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def _joined(sources: str | Sequence[str] | None, header: str) -> str:
    text = "\n".join([sources] if isinstance(sources, str) else sources or ())
    return header + (_PARALLEL_REGION.sub("PADDLIFY_WITHOUT_GIL\n", text) if header else text) + "\n"


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    sycl_sources: str | Sequence[str] | None = None,
    functions: str | Sequence[str] | dict[str, str] | None = None,
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_sycl_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[str] | None = None,
    build_directory: str | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    with_sycl: bool | None = None,
    is_python_module: bool = True,
    with_pytorch_error_handling: bool = True,
    keep_intermediates: bool = True,
    use_pch: bool = False,
    no_implicit_headers: bool = False,
) -> Any:
    folder = Path(build_directory or build_folder(name))
    main = _joined(cpp_sources, "" if no_implicit_headers else "#include <torch/extension.h>\n")
    if functions is not None:
        names = [functions] if isinstance(functions, str) else functions
        docs = names if isinstance(names, dict) else {each: each for each in names}
        lines = (f'  m.def("{each}", &{each}, {json.dumps(doc, ensure_ascii=False)});\n' for each, doc in docs.items())
        main += f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{\n{''.join(lines)}}}\n"
    sources = [_write_if_changed(folder / "main.cpp", main)]
    if cuda_sources:
        header = (
            "" if no_implicit_headers else "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n"
        )
        sources.append(_write_if_changed(folder / "cuda.cu", _joined(cuda_sources, header)))
    flags = extra_cflags, extra_cuda_cflags, extra_sycl_cflags, extra_ldflags, extra_include_paths
    return load(
        name, sources, *flags, str(folder), verbose, with_cuda, with_sycl or bool(sycl_sources), is_python_module
    )
