"""Building converted C++ and CUDA extensions, with setuptools or as the program runs."""

from __future__ import annotations

import os
import shutil

from .._extensions import jit, toolchain
from .._extensions.jit import get_default_build_root, load, load_inline
from .._extensions.setup_commands import BuildExtension, CppExtension, CUDAExtension

__all__ = [
    "BuildExtension", "COMMON_NVCC_FLAGS", "CUDAExtension", "CUDA_HOME", "CUDNN_HOME", "CppExtension", "HIP_HOME",
    "IS_HIP_EXTENSION", "IS_LINUX", "IS_MACOS", "IS_WINDOWS", "ROCM_HOME", "_get_build_directory",
    "_get_cuda_arch_flags", "get_cxx_compiler", "get_default_build_root", "include_paths", "is_ninja_available",
    "library_paths", "load", "load_inline", "verify_ninja_availability",
]  # fmt: skip

CUDA_HOME = toolchain.find_cuda_home()
CUDNN_HOME = os.environ.get("CUDNN_HOME") or os.environ.get("CUDNN_PATH")
ROCM_HOME = HIP_HOME = None
IS_LINUX, IS_MACOS, IS_WINDOWS, IS_HIP_EXTENSION = True, False, False, False
COMMON_NVCC_FLAGS = toolchain.NVCC_FLAGS

_get_build_directory = jit.build_folder
_get_cuda_arch_flags = toolchain.architecture_flags


def include_paths(device_type: str | bool = "cpu", torch_include_dirs: bool = True, *, cuda: bool = False) -> list[str]:
    folders = toolchain.include_folders(cuda or device_type in ("cuda", True))
    return folders if torch_include_dirs else folders[len(toolchain.include_folders(False)) :]


def library_paths(device_type: str | bool = "cpu", torch_include_dirs: bool = True, *, cuda: bool = False) -> list[str]:
    """Only CUDA's: the runtime's C++ is all in its headers."""
    return [toolchain.cuda_library_folder()] if cuda or device_type in ("cuda", True) else []


def get_cxx_compiler() -> str:
    return " ".join(toolchain.cxx_compiler())


def is_ninja_available() -> bool:
    return shutil.which("ninja") is not None


def verify_ninja_availability() -> None:
    """Nothing here runs ninja, so its absence stops nothing."""
