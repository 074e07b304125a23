"""The C++ front end, against a few lines that stand in for torch's headers: those take seconds to parse."""

import json
import random
import re
import sys
import textwrap

import pytest

from harness import tools

HEADERS = {
    "ATen/ATen.h": """
        #pragma once
        #define TORCH_CHECK(condition) (void)(condition)
        #define AT_EXOTIC_MACRO 1
        namespace c10 { struct Half {}; template <class T> struct complex {}; }
        namespace at {
        using namespace c10;
        struct TensorBase { long size(int) const; void* unsafeGetTensorImpl() const; };
        struct Tensor : TensorBase { Tensor sum() const; Tensor to_mkldnn() const; };
        Tensor zeros(int), tensor(int), cudnn_convolution(Tensor);
        namespace cuda { int getCurrentCUDAStream(); }
        }
        namespace torch { using namespace at; at::Tensor tensor(double); namespace nn { struct Module {}; } }""",
    "torch/extension.h": "#include <ATen/ATen.h>\n",
}
INCLUDE, CONVERTED_INCLUDE = "#include <ATen/ATen.h>\n", "#include <paddlify/tensor.h>\n"
needs_front_end = pytest.mark.skipif(not tools.PADDLIFY.with_name("paddlify-cpp").exists(), reason="built without LLVM")


@pytest.fixture
def convert(project, monkeypatch):
    """Returns the diagnostics as (code, path, line, message), and keeps the report."""
    if not tools.PADDLIFY.with_name("paddlify-cpp").exists():
        pytest.skip("built without LLVM")
    project.write(HEADERS, project.root / "include")
    monkeypatch.setenv("CUDA_HOME", str(project.root / "no toolkit"))

    def run(files, *options, status=0):
        run.report = project.convert(files, "-I", project.root / "include", *options, status=status)
        return [(each["code"], each["path"], each["line"], each["message"]) for each in run.report["diagnostics"]]

    return run


@pytest.fixture
def converted(project, convert):
    def run(source, name="op.cpp"):
        assert convert({name: INCLUDE + textwrap.dedent(source)}) == []
        return (project.out / name).read_text().replace(CONVERTED_INCLUDE, "", 1)

    return run


def test_namespaces_in_every_form(converted):
    source = """
        using namespace {at};
        namespace t = ::{torch};
        using {c10}::Half;
        namespace {at} {{ namespace native {{ int own(); }} }}
        ::{at}::Tensor f(const {torch} /* kept */ :: Tensor& x) {{  // at::Tensor
          const char* text = "at::zeros";
          return {at}::native::own() ? t::zeros(1) : ::{at}::zeros(x.size(0));
        }}
        """
    expected = textwrap.dedent(source.format(at="paddlify", torch="paddlify", c10="paddlify"))
    assert converted(source.format(at="at", torch="torch", c10="c10")) == expected


def test_names_that_only_look_like_torchs_stay(converted):
    source = """
        namespace mine {
        namespace at { int zeros(int); }
        struct torch { static int tensor(); };
        int f() { return at::zeros(1) + torch::tensor() + mine::at::zeros(2); }
        template <class c10> int g() { return c10::value; }
        }
        struct Row { int at(int); } row;
        int h(int at) { return row.at(at) ? at : ::mine::f(); }
        """
    assert converted(source) == textwrap.dedent(source)


def test_a_rename_follows_the_declaration(converted):
    source = "using namespace at;\nnamespace a = at;\n"
    source += "Tensor all[] = {tensor(1), a::tensor(2), at::tensor(3), torch::tensor(4.0)};\n"
    expected = "{paddlify::vector_tensor(1), a::vector_tensor(2), paddlify::vector_tensor(3), paddlify::tensor(4.0)};\n"
    assert converted(source).endswith(expected)


def test_macro_bodies_and_inactive_branches(converted):
    source = """
        #define MAKE(name) {at}::name(1)
        #define ROOTED ::{at}::Tensor
        #define TWO_LINES \\
        {torch}::zeros(2)
        #ifdef WITH_CUDA
        #include {header}
        int stream = {at}::cuda::getCurrentCUDAStream();
        #error at::Tensor isn't here
        #endif
        """
    expected = textwrap.dedent(source.format(at="paddlify", torch="paddlify", header="<paddlify/cuda.h>"))
    assert converted(source.format(at="at", torch="torch", header='"ATen/cuda/CUDAContext.h"')) == expected


def test_unsupported_names_are_reported_and_marked(project, convert):
    source = """
        #include <torch/extension.h>
        using namespace at;
        template <class T> void* inner(T x) { return x.unsafeGetTensorImpl(); }
        void f(Tensor x) { inner(x); cudnn_convolution(x.to_mkldnn()); TORCH_CHECK(AT_EXOTIC_MACRO); }
        struct Net : torch::nn::Module {};
        #if defined(AT_EXOTIC_MACRO) && 0
        auto loaded = torch::jit::load("model.pt");
        #endif
        """
    found = convert({"op.cpp": source}, status=1)
    assert {code for code, *_ in found} == {"API001"}
    assert [(line, message.partition(" ")[0]) for *_, line, message in found] == [
        (3, "at::Tensor::unsafeGetTensorImpl"),
        (4, "at::cudnn_convolution"),
        (4, "at::Tensor::to_mkldnn"),
        (4, "AT_EXOTIC_MACRO"),
        (5, "torch::nn::Module"),
        (7, "torch::jit::load"),
    ]
    assert "there is no TorchScript" in found[-1][3]
    assert "struct Net : /* paddlify[API001] */ paddlify::nn::Module" in (project.out / "op.cpp").read_text()


def test_a_shared_header_is_edited_and_counted_once(project, convert):
    user = '#include <ATen/ATen.h>\n#include "lib/shared.h"\nlong NAME(at::Tensor x) { return rows(x); }\n'
    files = {"src/a.cpp": user, "src/b.cc": user, "other.cpp": "namespace at { int x; }\nint y = at::x;\n"}
    assert convert({**files, "include/lib/shared.h": "inline long rows(at::Tensor x) { return x.size(0); }\n"}) == []
    assert (project.out / "include/lib/shared.h").read_text().count("paddlify::Tensor") == 1
    assert (project.out / "other.cpp").read_text() == files["other.cpp"]
    assert convert.report["apis"]["at::Tensor::size"]["runtime"] == 1
    assert convert.report["project"]["cpp_files"] == 3
    source_map = json.loads((project.out / "_paddlify/source_map.json").read_text())
    assert source_map["files"]["include/lib/shared.h"] == [[17, 19, 17, 25, 1, 1, 0, "at::Tensor"]]


def test_kernel_bodies_stay_and_a_missing_toolkit_is_named(project, convert):
    body = "{\n  // kept\n  at::Half  value = values[threadIdx.x];\n  __syncthreads_count(1);\n}\n"
    launch = "void run(at::Half* values) { kernel<<<1, 1>>>(values); }\n"
    found = convert({"op.cu": f"{INCLUDE}__global__ void kernel(at::Half* values) {body}{launch}"})
    assert (project.out / "op.cu").read_text() == (
        f"#include <paddlify/torch_names.h>\n{CONVERTED_INCLUDE}__global__ void kernel(paddlify::Half* values) {body}"
        + launch.replace("at::", "paddlify::")
    )
    [(code, _, line, message)] = found
    assert (code, line) == ("CPP003", 5) and "__syncthreads_count" in message and "no CUDA toolkit" in message


def test_threads_are_guarded_or_warned_of(project, convert):
    source = """
        #include <torch/extension.h>
        void f() {
          #pragma omp parallel for
          for (int i = 0; i < 2; ++i) {}
        }
        #if 0
        std::thread worker;
        PYBIND11_MODULE(m, m) {}
        #endif
        """
    assert [each[:3] for each in convert({"op.cpp": source})] == [("CPP004", "op.cpp", 7)]
    assert "  PADDLIFY_WITHOUT_GIL\n  #pragma omp parallel for\n" in (project.out / "op.cpp").read_text()


@pytest.mark.parametrize("way", ["none", "flags", "database"])
def test_definitions_and_include_folders(project, convert, way):
    project.write({"extra.h": "#define FROM_EXTRA 1\n"}, project.root / "extra")
    command = {
        "directory": str(project.root),
        "file": "src/op.cpp",
        "command": "nvcc -O3 -DON=1 -I extra -c src/op.cpp",
    }
    (project.root / "compile_commands.json").write_text(json.dumps([command]))
    options = {"none": [], "flags": ["-DON=1", f"-I{project.root / 'extra'}"], "database": ["-p", project.root]}[way]
    source = INCLUDE + "#include <extra.h>\n#if ON && FROM_EXTRA\nauto y = at::zeros(1).to_mkldnn();\n#endif\n"
    [(code, _, _, message)] = convert({"op.cpp": source}, *options, status=int(way != "none"))
    assert (code, "'extra.h' was not found" in message) == (("CPP003", True) if way == "none" else ("API001", False))


def test_a_bad_database_is_named(project, convert):
    project.write({"op.cpp": INCLUDE})
    (project.root / "flags.json").write_text("{")
    message = project.convert({}, "-I", project.root / "include", "-p", project.root / "flags.json", status=2)
    assert "flags.json is not a compilation database" in message


def test_user_rules(project, convert):
    rename = {"names": ["at::cudnn_convolution"], "to": "mine::convolution", "note": "Ours."}
    (project.root / "rules.json").write_text(json.dumps({"version": 1, "cpp": {"renames": [rename]}}))
    assert (
        convert({"op.cpp": INCLUDE + "auto f = &at::cudnn_convolution;\n"}, "--rules", project.root / "rules.json")
        == []
    )
    assert "&mine::convolution;" in (project.out / "op.cpp").read_text()
    (project.root / "rules.json").write_text(json.dumps({"version": 1, "cpp": {"namespaces": {"at": "a b"}}}))
    assert "rules.json: cpp: namespaces: 'a b' is not a C++ name" in project.convert(
        {}, "--rules", project.root / "rules.json", status=2
    )


def test_a_file_keeps_its_form(project, convert):
    text = "\ufeff// 中文\r\n#include <ATen/ATen.h>\r\n\tat::Tensor x;".encode() + b" // \xe9\xff"
    assert convert({"é ô.cpp": text}) == []
    assert (project.out / "é ô.cpp").read_bytes() == text.replace(b"ATen/ATen", b"paddlify/tensor").replace(
        b"at::", b"paddlify::"
    )


def test_token_soup_loses_nothing(project, convert):
    """Whatever the text, the output is the input with the mapped edits, and comments and strings are whole."""
    words = re.findall(r"\S+", "at :: torch c10 namespace using = ; { } ( ) __global__ Tensor zeros tensor < > , . ##")
    words += ["\n", "\n#define", "\n#pragma"]
    words += ["/* at::x */", '"at::x"', "\n#pragma omp parallel\n", "\\\n", "\n#", "\n#include"]
    rng = random.Random(0)
    files = {
        f"f{n}.cpp": INCLUDE + "".join(rng.choice(words) + rng.choice(["", " "]) for _ in range(80)) for n in range(40)
    }
    assert "BUG001" not in {
        code for code, *_ in convert({name: text.encode() for name, text in files.items()}, status=1)
    }
    source_map = json.loads((project.out / "_paddlify/source_map.json").read_text())["files"]
    for name, text in files.items():
        restored = (project.out / name).read_text()
        assert [restored.count(kept) for kept in words[-6:-4]] == [text.count(kept) for kept in words[-6:-4]]
        for begin, end, new_begin, new_end, *_ in reversed(source_map[name]):
            restored = restored[:new_begin] + text[begin:end] + restored[new_end:]
        assert restored == text


@needs_front_end
def test_without_torch_the_message_says_what_to_install(project):
    [found] = project.convert({"op.cpp": INCLUDE + "at::Tensor x;\n"}, "--python", sys.executable, status=1)[
        "diagnostics"
    ]
    assert found["code"] == "CPP002" and f"{sys.executable} -m pip install torch" in found["message"]
    assert (project.out / "op.cpp").read_text() == CONVERTED_INCLUDE + "paddlify::Tensor x;\n"


def test_without_llvm_cpp_is_manual_work(project, monkeypatch):
    monkeypatch.setenv("PADDLIFY_CPP", str(project.root / "absent"))
    report = project.convert({"op.cpp": INCLUDE, "plain.cpp": "int main() {}\n", "a.py": "import torch\n"}, status=1)
    assert [(each["code"], each["path"]) for each in report["diagnostics"]] == [("CPP001", "op.cpp")]
    assert (project.out / "op.cpp").read_text() == INCLUDE and "paddlify_rt" in project.read("a.py")


def test_build_files(project, convert):
    files = {
        "op.cpp": INCLUDE,
        "CMakeLists.txt": "# find_package(Torch)\nfind_package(Torch 2.1 REQUIRED)\nfind_package(TorchVision)\n",
        "setup.py": '"""Doc."""\nfrom __future__ import annotations\nfrom setuptools import setup\nsetup()\n',
        "pyproject.toml": '[build-system]\nrequires = [\n  "torch>=2; os_name==\'posix\'", "torchx",\n]\n'
        '[project]\nkeywords = ["torch"]\n',
        "setup.cfg": "[metadata]\nkeywords =\n    torch\n[options]\ninstall_requires =\n    torch >= 1.8\n",
        "utils/setup.py": "import torch\ndef setup(rank): pass\n",
        "sub/setup.py": "import torch, setuptools\nsetuptools.setup()\n",
    }
    assert [each[:3] for each in convert(files)] == [("CPP005", "CMakeLists.txt", 2)]
    script = '__file__.removesuffix("setup.py") + "_paddlify/prepare_build.py"'
    changes = {
        "CMakeLists.txt": ("Torch 2.1", "Torch NAMES PaddlifyRuntime"),
        "setup.py": ("from setuptools", f'__import__("runpy").run_path({script})\nfrom setuptools'),
        "pyproject.toml": ("torch>=2", "paddlepaddle==3.3.1"),
        "setup.cfg": ("torch >= 1.8", "paddlepaddle==3.3.1"),
    }
    for name, change in changes.items():
        assert (project.out / name).read_text() == files[name].replace(*change)
    assert '"../_paddlify/prepare_build.py")\nimport ' in project.read("sub/setup.py")
    assert "prepare_build" not in project.read("utils/setup.py") and not (project.out / "utils/pyproject.toml").exists()
    assert "paddlepaddle" in (project.out / "sub/pyproject.toml").read_text()


def test_explain(project):
    assert "paddlify::vector_tensor" in project.run("explain", "at::tensor").stdout
    assert "no TorchScript" in project.run("explain", "torch::jit::load").stdout
    assert "paddlify/cuda.h" in project.run("explain", "c10/cuda/CUDAGuard.h").stdout
    assert "runtime" in project.run("explain", "TORCH_CHECK").stdout
