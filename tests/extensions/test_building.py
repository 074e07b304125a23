"""The ways to build besides setup.py, and CUDA code that the packages do not have."""

import ctypes
import os
import shutil
import sys
import textwrap
from pathlib import Path

import paddle
import pytest
from paddle.base import core

import paddlify_rt as rt
from harness import extensions, tools
from paddlify_rt._extensions import bridge, foreign_memory, toolchain
from paddlify_rt.utils import cpp_extension

sweep = pytest.mark.sweep
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
# No torch in it, so it builds in a moment.
PLAIN_MODULE = """
#include <Python.h>
#include "answer.h"
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)
static PyModuleDef definition{PyModuleDef_HEAD_INIT, "plain"};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "answer", ANSWER + EXTRA);
  return module;
}
"""


def test_load_builds_again_only_after_a_change(tmp_path, capsys):
    folder = tmp_path / "a folder"
    folder.mkdir()
    (folder / "plain.cpp").write_text(PLAIN_MODULE)

    def load(extra):
        module = cpp_extension.load(
            "plain", folder / "plain.cpp", [f"-O0 -DEXTRA={extra}"], build_directory=folder, verbose=True
        )
        return module.answer, bool(capsys.readouterr().out)

    (folder / "answer.h").write_text("#define ANSWER 40\n")
    assert [load(1), load(1), load(2)] == [(41, True), (41, False), (42, True)]
    (folder / "answer.h").write_text("#define ANSWER 50\n")
    assert load(2) == (52, True)
    (folder / "answer.h").write_text("#error no answer\n")
    with pytest.raises(RuntimeError, match=r"answer\.h:1:\d+: error: #error no answer"):
        load(2)


def test_a_library_for_torch_is_refused(tmp_path):
    (tmp_path / "ops.so").write_bytes(b"\x7fELF\0libc10.so\0")
    with pytest.raises(OSError, match=r"ops\.so: it is compiled against torch"):
        rt.ops.load_library(tmp_path / "ops.so")
    with pytest.raises(OSError, match=r"absent\.so"):
        rt.ops.load_library(tmp_path / "absent.so")


@pytest.mark.parametrize(
    ("wanted", "codes"),
    [("7.5", ["sm_75"]), ("8.0 9.0a+PTX", ["sm_80", "sm_90a", "compute_90a"]), ("Turing;7.5", ["sm_75", "compute_75"])],
)
def test_architectures(monkeypatch, wanted, codes):
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", wanted)
    assert [flag.rpartition("=")[2] for flag in toolchain.architecture_flags()] == codes
    assert toolchain.architecture_flags(["-arch=sm_80"]) == []


def test_what_only_a_gpu_would_reach_works_on_the_cpu():
    generator = core.default_cpu_generator().manual_seed(2**64 - 1)
    assert [bridge.take_philox_offset(generator, count) for count in (5, 4, 1)] == [(-1, 0), (-1, 8), (-1, 12)]

    cells, freed = (ctypes.c_double * 4)(1, 2, 3, 4), []
    shown = foreign_memory._through_dlpack(
        ctypes.addressof(cells), [2, 2], [1, 2], rt.float64, (1, 0), lambda: freed.append(1)
    )
    cells[0] = 9
    assert (shown.tolist(), freed) == ([[9, 3], [2, 4]], [])
    del shown
    assert freed == [1]


@sweep
def test_load_inline_takes_torch_source_as_it_is(tmp_path):
    source = """
    #include <ATen/Parallel.h>
    at::Tensor twice(torch::Tensor x) {
      auto result = torch::zeros_like(x);
      #pragma omp parallel for num_threads(2)
      for (int at = 0; at < x.size(0); ++at) result[at] = x[at].detach() * 2;
      return result + x.sin();
    }"""
    module = cpp_extension.load_inline(
        "inline_module", source, functions={"twice": 'a "doc"'}, extra_cflags=["-fopenmp"], build_directory=tmp_path
    )
    x = rt.tensor([0.0, 1.0, 2.0], requires_grad=True)
    module.twice(x).sum().backward()
    rt.testing.assert_close((module.twice(x), x.grad), (2 * x + x.sin(), x.cos().detach()))
    assert 'a "doc"' in module.twice.__doc__

    def forward(x):
        return module.twice(x)

    with pytest.raises(rt.UnsupportedError, match="static graph"):
        paddle.jit.to_static(forward, full_graph=True)(x)


@sweep
def test_cmake_builds_a_library_and_a_program(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.18)
            project(demo CXX)
            execute_process(COMMAND python -c "import torch; print(torch.utils.cmake_prefix_path)"
              OUTPUT_VARIABLE CMAKE_PREFIX_PATH OUTPUT_STRIP_TRAILING_WHITESPACE)
            find_package(Torch 2.0 REQUIRED)
            add_library(ops SHARED ops.cpp)
            add_executable(program program.cpp)
            target_link_libraries(ops "${TORCH_LIBRARIES}")
            target_link_libraries(program torch)""",
        "ops.cpp": """
            #include <torch/library.h>
            #include <ATen/ATen.h>
            TORCH_LIBRARY(from_cmake, m) { m.def("triple", [](at::Tensor x) { return x * 3; }); }""",
        "program.cpp": """
            #include <torch/torch.h>
            int main() { std::cout << torch::arange(5).slice(0, 0, 5, 2).sum().item<int>() << std::endl; }""",
    }
    (tmp_path / "source").mkdir()
    for name, text in files.items():
        (tmp_path / "source" / name).write_text(textwrap.dedent(text))
    extensions.convert(tmp_path / "source", tmp_path / "out")
    in_environment = ["env", f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"]
    tools.run([*in_environment, "cmake", "-S", tmp_path / "out", "-B", tmp_path / "build"])
    tools.run([*in_environment, "cmake", "--build", tmp_path / "build", "-j2"])
    rt.ops.load_library(tmp_path / "build/libops.so")
    assert rt.ops.from_cmake.triple(rt.tensor([1, 2])).tolist() == [3, 6]
    assert tools.run([*in_environment, tmp_path / "build/program"]).stdout == "6\n"


@sweep
@needs_nvcc
def test_cuda_helpers_compile_and_link(tmp_path):
    source, output = extensions.staged("cuda", tmp_path), tmp_path / "out"
    report = extensions.convert(source, output).stdout
    assert "warning" not in report, report
    with extensions.build_variables(tmp_path):
        module = cpp_extension.load("cuda_helpers", [output / "helpers.cu"])
    with pytest.raises(RuntimeError, match="a CUDA guard needs a CUDA device, but got cpu"):
        module.histogram(rt.ones(2, 2), rt.zeros(2, dtype=rt.int64))
    if rt.cuda.is_available():
        counts = module.histogram(rt.ones(3, 2, device="cuda"), rt.tensor([1, 1, 0], device="cuda"))
        assert counts.tolist() == [[1, 1], [2, 2], [0, 0]]
