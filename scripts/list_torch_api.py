"""Regenerates mappings/reference/torch_api.json, the list of torch's public names with their signatures.

Run it with an interpreter that has torch and torchvision. With --check it writes nothing, and fails if the file is
out of date.
"""

from __future__ import annotations

import argparse
import ast
import functools
import importlib
import inspect
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import torch
from torch_signatures import declarations, declared, of_schema, signatures_of

TARGET = Path(__file__).resolve().parent.parent / "mappings" / "reference" / "torch_api.json"
BACKENDS = "cpu cuda cudnn cusparselt mha mkl mkldnn mps nnpack openmp opt_einsum"
# Each family's modules, below torch. An object that several of them export is listed under the first.
FAMILIES = {
    "nn.functional": "nn.functional",
    "torch": ".",
    "nn": "nn nn.parameter nn.attention nn.grad",
    "nn.init": "nn.init",
    "nn.utils": "nn.utils nn.utils.parametrize nn.utils.parametrizations nn.utils.prune nn.utils.rnn",
    "linalg": "linalg",
    "fft": "fft",
    "special": "special",
    "signal": "signal.windows",
    "sparse": "sparse",
    "masked": "masked",
    "optim": "optim optim.lr_scheduler optim.swa_utils",
    "distributions": "distributions distributions.transforms distributions.constraints distributions.kl",
    "autograd": "autograd autograd.functional autograd.graph autograd.forward_ad autograd.profiler",
    "func": "func",
    "utils": "utils.data utils.dlpack utils.checkpoint",
    "hub": "hub",
    "amp": "amp",
    "cuda": "cuda cuda.amp",
    "accelerator": "accelerator",
    "random": "random",
    "multiprocessing": "multiprocessing",
    "profiler": "profiler",
    "testing": "testing",
    "serialization": "serialization",
    "backends": " ".join(f"backends.{each}" for each in BACKENDS.split()),
}
# Their public members are listed too, each on the first class here that has it.
CLASSES = {
    "Tensor": "Tensor",
    "torch": "Generator",
    "nn": "nn.Module nn.Sequential nn.ModuleList nn.ModuleDict nn.ParameterList nn.ParameterDict",
    "optim": "optim.Optimizer optim.lr_scheduler.LRScheduler",
    "distributions": "distributions.Distribution distributions.Transform",
    "autograd": "autograd.Function",
}
CONSTANTS = (torch.dtype, torch.layout, torch.memory_format, torch.qscheme, torch.Generator)
# Helpers and interpreter internals that nothing else tells apart from the API.
LEAKS = {
    *("TYPE_CHECKING", "T_destination", "assert_int_or_pair", "factory_kwargs", "reducer", "mkdtemp"),
    *("OptimizerPostHook", "OptimizerPreHook", "cuBLASModule", "cuFFTPlanCacheAttrContextProp"),
    *("has_torch_function", "has_torch_function_unary", "has_torch_function_variadic"),
}
# torch.autograd.Function also derives from the compiled graph node, whose other fields are the engine's.
ENGINE_FIELDS = {*dir(torch._C._FunctionBase)} - {"apply", "needs_input_grad", "saved_tensors"}

Entry = dict[str, Any]


def resolve(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        owner, _, last = name.rpartition(".")
        return getattr(resolve(owner), last)


def qualified(names: str) -> list[str]:
    return ["torch" if each == "." else f"torch.{each}" for each in names.split()]


def is_binding(value: Any) -> bool:
    """TorchScript's compiled internals all land in `torch`, and only they are bound with pybind11."""
    kinds = (value, type(value), getattr(value, "__self__", None))
    return any("pybind11" in f"{type(each).__module__}.{type(each).__name__}" for each in kinds)


def is_public(module: ModuleType, name: str, value: Any) -> bool:
    if name.startswith("_") or name in LEAKS or isinstance(value, (ModuleType, TypeVar)):
        return False
    home = getattr(value, "__module__", None) or ""
    if home.partition(".")[0] in ("typing", "types", "collections") or (module is torch and is_binding(value)):
        return False
    if name in getattr(module, "__all__", ()) or (module is torch and isinstance(value, CONSTANTS)):
        return True
    if inspect.isclass(value) and issubclass(value, ModuleType):
        return False
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return home.startswith(module.__name__) or name.startswith("VERBOSE_")
    if module is torch:
        return home.startswith("torch") and not home.startswith(("torch._utils", "torch._ops", "torch._sources"))
    is_compiled = inspect.isbuiltin(value) and home.startswith("torch")
    is_package = hasattr(module, "__path__")
    if hasattr(module, "__all__") and not is_package:
        return False
    return is_compiled or f"{home}.".startswith(f"{module.__name__}.") or home.startswith("torch._functorch")


def module_members(module: ModuleType) -> Iterator[tuple[str, Any]]:
    # The modules under torch.backends are proxies, whose flags are descriptors on their class.
    inner = vars(module).get("m", module)
    flags = {name: value for name, value in vars(type(module)).items() if hasattr(value, "__set__")}
    yield from ((name, property()) for name in flags if not name.startswith("_"))
    for name in sorted({*vars(inner), *getattr(inner, "__all__", ())} - {*flags}):
        if hasattr(module, name) and is_public(inner, name, getattr(module, name)):
            yield name, getattr(module, name)


def kind_of(value: Any, *, in_class: bool) -> str:
    if inspect.isdatadescriptor(value) or isinstance(value, functools.cached_property):
        return "property"
    if inspect.isclass(value):
        return "class"
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        return "method" if in_class else "function"
    return "property" if in_class else "constant"


def entry(family: str, kind: str, signatures: list[str]) -> Entry:
    return {"family": family, "kind": kind, "signatures": signatures, "also": []}


def describe(family: str, name: str, value: Any, *, in_class: bool = False) -> Entry:
    kind = kind_of(value, in_class=in_class)
    is_callable = kind in ("class", "method", "function")
    return entry(family, kind, signatures_of(name, value, is_method=in_class) if is_callable else [])


def list_modules() -> dict[str, Entry]:
    api: dict[str, Entry] = {}
    first: dict[tuple[int, str], str] = {}
    # Holding every value keeps its id from being used again.
    values = []
    for family, modules in FAMILIES.items():
        for module in qualified(modules):
            for last, value in module_members(resolve(module)):
                name = f"{module}.{last}"
                values.append(value)
                listed = first.setdefault((id(value), last), name) if callable(value) else name
                if listed != name:
                    api[listed]["also"].append(name)
                    continue
                api[name] = describe(family, name, value)
                home = getattr(value, "__module__", None) or ""
                is_open = home.startswith("torch.") and "._" not in home
                if is_open and getattr(sys.modules.get(home), last, None) is value:
                    api[name]["also"].append(f"{home}.{last}")
    for name, each in api.items():
        each["also"] = sorted({*each["also"]} - {name})
    return api


def list_members() -> dict[str, Entry]:
    api = {}
    for family, classes in CLASSES.items():
        done: list[type] = []
        for owner in qualified(classes):
            cls = resolve(owner)
            inherited = {name for base in done if issubclass(cls, base) for name in dir(base)}
            for last in sorted({*dir(cls)} - inherited - LEAKS):
                is_engine = cls is torch.autograd.Function and last in ENGINE_FIELDS
                if not last.startswith("_") and not is_engine:
                    api[f"{owner}.{last}"] = describe(family, f"{owner}.{last}", getattr(cls, last), in_class=True)
            done.append(cls)
    return api


def list_tensorboard() -> dict[str, Entry]:
    """Read from the source, since the module imports only where TensorBoard is installed."""
    file, name = "utils/tensorboard/writer.py", "torch.utils.tensorboard.SummaryWriter"
    api = {name: entry("utils", "class", declared(declarations(file), "SummaryWriter", is_method=False))}
    members = declarations(file, "SummaryWriter")
    for node in members:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            api[f"{name}.{node.name}"] = entry("utils", "method", declared(members, node.name, is_method=True))
    return api


def list_operators() -> dict[str, Entry]:
    importlib.import_module("torchvision")
    api = {}
    for schema in torch._C._jit_get_all_schemas():
        library, _, last = schema.name.partition("::")
        if library in ("torchvision", "image") and not last.startswith("_"):
            api[f"torch.ops.{library}.{last}"] = entry("ops", "function", [of_schema(schema)])
    return api


def render() -> str:
    api = {**list_modules(), **list_members(), **list_tensorboard(), **list_operators()}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in sorted(api.items()))
    version = ".".join(torch.__version__.partition("+")[0].split(".")[:3])
    return f'{{"version": 1, "torch": "{version}", "api": {{\n{lines}\n}}}}\n'


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the file is out of date")
    check = parser.parse_args().check
    warnings.simplefilter("ignore")
    text = render()
    if not check:
        TARGET.write_text(text)
    elif not TARGET.is_file() or TARGET.read_text() != text:
        print(f"mappings/reference/{TARGET.name} is out of date; run scripts/list_torch_api.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
