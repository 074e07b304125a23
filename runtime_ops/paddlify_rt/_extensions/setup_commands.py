"""Building extensions with setuptools."""

from __future__ import annotations

import copy
import os
import shlex
import sysconfig
from pathlib import Path
from typing import Any

import setuptools
from setuptools.command.build_ext import build_ext

from .._core.errors import UnsupportedError
from . import toolchain

_TORCH_LIBRARIES = ("c10", "c10_cuda", "torch", "torch_cpu", "torch_cuda", "torch_python")


def _extension(name: str, sources: Any, args: tuple[Any, ...], options: dict[str, Any], with_cuda: bool) -> Any:
    if options.pop("dlink", False) or options.pop("dlink_libraries", None):
        raise UnsupportedError(f"{name}: linking relocatable device code (dlink) is not supported")
    extension = setuptools.Extension(name, sources, *args, **{**options, "language": "c++"})
    extension.include_dirs = [*extension.include_dirs, *toolchain.include_folders(with_cuda)]
    extension.libraries = [each for each in extension.libraries if each not in _TORCH_LIBRARIES]
    if with_cuda:
        extension.libraries += toolchain.cuda_libraries()
        extension.library_dirs = [*extension.library_dirs, toolchain.cuda_library_folder()]
        extension.runtime_library_dirs = [*extension.runtime_library_dirs, toolchain.cuda_library_folder()]
    return extension


def CppExtension(name: str, sources: Any, *args: Any, **kwargs: Any) -> Any:
    return _extension(name, sources, args, kwargs, False)


def CUDAExtension(name: str, sources: Any, *args: Any, **kwargs: Any) -> Any:
    return _extension(name, sources, args, kwargs, True)


class BuildExtension(build_ext):  # type: ignore[misc]
    """Sources compile side by side and only when changed, so `use_ninja` has nothing to add."""

    @classmethod
    def with_options(cls, **options: Any) -> type:
        class WithOptions(cls):  # type: ignore[valid-type, misc]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **{**kwargs, **options})

        return WithOptions

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.no_python_abi_suffix = kwargs.pop("no_python_abi_suffix", False)
        self.use_ninja = kwargs.pop("use_ninja", True)
        super().__init__(*args, **kwargs)

    def get_ext_filename(self, ext_name: str) -> str:
        path = Path(super().get_ext_filename(ext_name))
        return str(path.with_name(path.name.partition(".")[0] + path.suffix) if self.no_python_abi_suffix else path)

    def _flags(self, extension: Any) -> toolchain.Flags:
        given = extension.extra_compile_args
        cxx, nvcc = (given.get("cxx", []), given.get("nvcc", [])) if isinstance(given, dict) else (given, given)
        macros = [*self.compiler.macros, *extension.define_macros, *((name,) for name in extension.undef_macros)]
        common = [
            f"-U{name}" if not value else f"-D{name}" if value[0] is None else f"-D{name}={value[0]}"
            for name, *value in macros
        ]
        common += [f"-I{os.path.abspath(folder)}" for folder in (*extension.include_dirs, *self.compiler.include_dirs)]
        chosen = " ".join(os.environ.get(name, "") for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS"))
        python = [
            flag for flag in shlex.split(sysconfig.get_config_var("CFLAGS") or "") if flag != "-Wstrict-prototypes"
        ]
        return toolchain.Flags(
            extension.name.rpartition(".")[2], common, list(cxx), list(nvcc), python + shlex.split(chosen)
        )

    def build_extension(self, ext: Any) -> None:
        def compile_sources(sources: list[Any], **options: Any) -> list[str]:
            paths, folder = [os.fspath(each) for each in sources], Path(self.build_temp, ext.name)
            objects = toolchain.compile_sources(
                paths, self._flags(ext), folder, verbose=bool(self.verbose), force=bool(self.force)
            )
            # setuptools reads these after it has compiled.
            ext.extra_link_args = [*ext.extra_link_args, *toolchain.implied_link_flags(objects)]
            return objects

        # setuptools runs Cython and links; only the compiling between is ours. A copy, since it may use threads.
        builder = copy.copy(self)
        builder.compiler = copy.copy(self.compiler)
        # Its own checks for changes see neither headers nor flags.
        builder.force = builder.compiler.force = True
        builder.compiler.compile = compile_sources
        build_ext.build_extension(builder, ext)
